/*
 * usage: without CALL=ERRNO[,CALL=ERRNO]... COMMAND [ARG]...
 * Runs a command with some system calls refused, as an older kernel or a container would refuse them.
 */
#include <err.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

struct name {
	const char *text;
	unsigned number;
};

static const struct name names[] = {
	{"capset", SYS_capset},
	{"clone3", SYS_clone3},
	{"close_range", SYS_close_range},
	{"kcmp", SYS_kcmp},
	{"landlock_create_ruleset", SYS_landlock_create_ruleset},
	{"memfd_create", SYS_memfd_create},
	{"openat2", SYS_openat2},
	{"pidfd_getfd", SYS_pidfd_getfd},
	{"process_vm_writev", SYS_process_vm_writev},
	{"ptrace", SYS_ptrace},
	{"seccomp", SYS_seccomp},
	{"unshare", SYS_unshare},
	{"ENOSYS", ENOSYS},
	{"EOPNOTSUPP", EOPNOTSUPP},
	{"EPERM", EPERM},
	{NULL, 0},
};

static unsigned number_of(const char *text)
{
	for (const struct name *name = names; text && name->text; name++)
		if (strcmp(name->text, text) == 0)
			return name->number;
	errx(2, "unknown call or errno: %s", text ? text : "(none)");
}

static void refuse(unsigned call, unsigned error)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ, call, 0, 1),
		BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | error),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = {.len = sizeof(filter) / sizeof(filter[0]), .filter = filter};

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
		err(2, "cannot load the filter");
}

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(2, "usage: without CALL=ERRNO[,CALL=ERRNO]... COMMAND [ARG]...");
	for (char *rest = argv[1]; rest;) {
		unsigned call = number_of(strsep(&rest, "="));

		refuse(call, number_of(strsep(&rest, ",")));
	}
	execvp(argv[2], argv + 2);
	err(2, "cannot run %s", argv[2]);
}
