/* kill-at-write N COMMAND...: kills the command before its Nth call that changes a file, and exits with 137.
 */
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_about_to_write(pid_t child)
{
	static const unsigned long calls[] = {
		SYS_write,   SYS_pwrite64, SYS_ftruncate, SYS_fsync,  SYS_fdatasync,
		SYS_mkdirat, SYS_linkat,   SYS_rename,    SYS_unlink, SYS_unlinkat,
	};
	struct __ptrace_syscall_info info = {0};

	ptrace(PTRACE_GET_SYSCALL_INFO, child, sizeof(info), &info);
	for (size_t i = 0; i < sizeof(calls) / sizeof(*calls); i++)
		if (info.op == PTRACE_SYSCALL_INFO_ENTRY && info.entry.nr == calls[i])
			return true;
	return false;
}

int main(int argc, char **argv)
{
	long left = argc > 2 ? strtol(argv[1], NULL, 10) : 0;
	pid_t child = left > 0 ? fork() : -1;
	int status = 0;

	if (child < 0)
		return 125;
	if (!child) {
		if (ptrace(PTRACE_TRACEME, 0, 0, 0) == 0)
			execvp(argv[2], argv + 2);
		_exit(127);
	}
	while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
		ptrace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL);
		if (is_about_to_write(child) && !--left)
			kill(child, SIGKILL);
		else
			ptrace(PTRACE_SYSCALL, child, 0, 0);
	}
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
