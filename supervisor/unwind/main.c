#include <libelf.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/confinement.h"
#include "generated/unwinder_filter.inc"
#include "supervisor/unwind/walk.h"

enum {
	CPU_SECONDS = 1,
	HEAP_MAX = 2U << 29, /* mapped files count too */
};

/* No capability and no host file, for the server and for each child. */
static bool confine_server(void)
{
	AUTO_CLOSE int ruleset = confinement_begin() ?: ruleset_create(LEEWAY_NONE);

	return ruleset >= 0 && !ruleset_enforce(ruleset);
}

/* A child can use the descriptors that it has, and memory. Nothing else. */
static bool confine_child(void)
{
	bool ready = !prctl(PR_SET_PDEATHSIG, SIGKILL) && !prctl(PR_SET_DUMPABLE, 0) &&
		     !setrlimit(RLIMIT_CPU, &(struct rlimit){CPU_SECONDS, CPU_SECONDS});

	/* It fails only if a lower limit already holds. */
	setrlimit(RLIMIT_DATA, &(struct rlimit){HEAP_MAX, HEAP_MAX});
	alarm(UNWIND_SECONDS);
	return ready && !close(UNWIND_CHANNEL_FD) &&
	       !confinement_install_filter(unwinder_program, ARRAY_SIZE(unwinder_program), 0);
}

/* Returns how many descriptors came with it, or 0 once the supervisor has gone. */
static size_t receive(struct unwind_request *request, int *fds)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(UNWIND_FDS_MAX * sizeof(int))];
	struct iovec data = {request, sizeof(*request)};
	struct msghdr packet = {
		.msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof(control)};
	const struct cmsghdr *rights =
		recvmsg(UNWIND_CHANNEL_FD, &packet, 0) > 0 ? CMSG_FIRSTHDR(&packet) : NULL;
	size_t size = rights ? rights->cmsg_len - CMSG_LEN(0) : 0;

	memset(fds, -1, UNWIND_FDS_MAX * sizeof(int));
	if (size)
		memcpy(fds, CMSG_DATA(rights), size);
	return size / sizeof(int);
}

int main(void)
{
	static struct unwind_request request;
	int fds[UNWIND_FDS_MAX];

	if (!confine_server())
		return EXIT_FAILURE;
	elf_version(EV_CURRENT);
	for (size_t count; (count = receive(&request, fds));) {
		pid_t child = fork();

		if (child == 0) {
			if (confine_child())
				walk_stack(&request, fds);
			_exit(0);
		}
		for (size_t i = 0; i < count; i++)
			close(fds[i]);
		if (child > 0)
			waitpid(child, NULL, 0);
	}
	return 0;
}
