/*
 * usage: floor COMMAND [ARG]...
 * Runs a command with each file call sent to a listener that at once lets it continue. That confines nothing.
 * It measures the least that any supervisor which is asked about every such call can cost.
 */
#include <err.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* From Linux 6.6, which is newer than Debian 12's headers. */
#define LISTENER_SET_FLAGS SECCOMP_IOW(4, __u64)
#define LISTENER_SYNC_WAKE_UP 1UL

static const unsigned file_calls[] = {
	SYS_access,  SYS_chdir,      SYS_chmod,     SYS_execve, SYS_faccessat, SYS_faccessat2,
	SYS_fchdir,  SYS_fchmod,     SYS_fchmodat,  SYS_fchown, SYS_fchownat,  SYS_fstat,
	SYS_getcwd,  SYS_getdents64, SYS_link,      SYS_linkat, SYS_lstat,     SYS_mkdir,
	SYS_mkdirat, SYS_newfstatat, SYS_open,      SYS_openat, SYS_readlink,  SYS_readlinkat,
	SYS_rename,  SYS_renameat,   SYS_renameat2, SYS_rmdir,  SYS_stat,      SYS_statfs,
	SYS_statx,   SYS_symlink,    SYS_symlinkat, SYS_unlink, SYS_unlinkat,  SYS_utimensat,
};

enum {
	CALL_COUNT = sizeof(file_calls) / sizeof(file_calls[0]),
	EXIT_FAILED = 125,
};

static int listener;
static sem_t listening;

static void *let_calls_continue(void *unused)
{
	(void)unused;
	sem_wait(&listening);
	for (;;) {
		struct seccomp_notif request = {0};
		struct seccomp_notif_resp reply = {.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};

		if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &request) < 0)
			continue;
		reply.id = request.id;
		ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &reply);
	}
	return NULL;
}

/* Binds the calling thread and its future children, and returns the listener. */
static int load_filter(void)
{
	struct sock_filter code[CALL_COUNT + 3] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		[CALL_COUNT + 1] = BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
		[CALL_COUNT + 2] = BPF_STMT(BPF_RET, SECCOMP_RET_USER_NOTIF),
	};
	struct sock_fprog program = {.len = CALL_COUNT + 3, .filter = code};

	for (int i = 0; i < CALL_COUNT; i++)
		code[1 + i] =
			(struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, file_calls[i], CALL_COUNT - i, 0);
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return -1;
	return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &program);
}

int main(int argc, char **argv)
{
	pthread_t thread;
	pid_t child;
	int status;

	if (argc < 2)
		errx(EXIT_FAILED, "usage: floor COMMAND [ARG]...");
	if (sem_init(&listening, 0, 0) < 0 || pthread_create(&thread, NULL, let_calls_continue, NULL))
		errx(EXIT_FAILED, "cannot start a thread");
	listener = load_filter();
	if (listener < 0)
		err(EXIT_FAILED, "cannot load the filter");
	/* An older kernel refuses this, to ukrun as well, so the comparison stays fair. */
	ioctl(listener, LISTENER_SET_FLAGS, LISTENER_SYNC_WAKE_UP);
	sem_post(&listening);

	child = fork();
	if (child == 0) {
		execvp(argv[1], argv + 1);
		err(EXIT_FAILED, "cannot run %s", argv[1]);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0)
		err(EXIT_FAILED, "cannot run %s", argv[1]);
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
