/*
 * usage: inject PID 'NUMBER [ARGUMENT]...'...
 * Makes system calls from inside a process that is waiting in one, as a fault in its code might, and prints
 * each result. An argument is a number, =TEXT for a string, or @PATH for a Unix address, which @@ makes
 * abstract.
 */
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/user.h>
#include <sys/wait.h>

enum {
	SYSCALL_INSTRUCTION = 0x050f,
	TEXT_MAX = 256,
	BELOW_STACK = 4096,
};

static pid_t pid;

static void resume_until_stop(int request)
{
	if (ptrace(request, pid, 0, 0) || waitpid(pid, NULL, __WALL) != pid)
		err(1, "cannot stop process %d", pid);
}

/* Leaves the process stopped just after a syscall instruction, on its way out of the kernel. */
static struct user_regs_struct stop(void)
{
	struct user_regs_struct registers;

	if (ptrace(PTRACE_SEIZE, pid, 0, PTRACE_O_TRACESYSGOOD))
		err(1, "cannot trace process %d", pid);
	for (resume_until_stop(PTRACE_INTERRUPT);; resume_until_stop(PTRACE_INTERRUPT)) {
		ptrace(PTRACE_GETREGS, pid, 0, &registers);
		if ((long)registers.orig_rax >= 0 &&
		    (ptrace(PTRACE_PEEKTEXT, pid, registers.rip - 2, 0) & 0xffff) == SYSCALL_INSTRUCTION)
			return registers;
		ptrace(PTRACE_CONT, pid, 0, 0);
	}
}

static unsigned long long argument(const char *word, unsigned long long place)
{
	union {
		char text[TEXT_MAX];
		struct sockaddr_un address;
	} data = {0};

	if (*word == '=') {
		snprintf(data.text, sizeof(data.text), "%s", word + 1);
	} else if (*word == '@') {
		data.address.sun_family = AF_UNIX;
		snprintf(data.address.sun_path, sizeof(data.address.sun_path), "%s", word + 1);
		if (word[1] == '@')
			data.address.sun_path[0] = 0;
	} else {
		return strtoll(word, NULL, 0);
	}
	if (process_vm_writev(pid, &(struct iovec){&data, sizeof(data)}, 1,
			      &(struct iovec){(void *)place, sizeof(data)}, 1, 0) < 0)
		err(1, "cannot write to process %d", pid);
	return place;
}

static long make_call(struct user_regs_struct registers, char *words)
{
	unsigned long long *places[] = {&registers.rax, &registers.rdi, &registers.rsi, &registers.rdx,
					&registers.r10, &registers.r8,  &registers.r9};

	for (size_t i = 0; i < sizeof(places) / sizeof(places[0]); i++)
		*places[i] =
			words ? argument(strsep(&words, " "), registers.rsp - BELOW_STACK + i * TEXT_MAX) : 0;
	registers.orig_rax = -1;
	registers.rip -= 2;
	ptrace(PTRACE_SETREGS, pid, 0, &registers);
	resume_until_stop(PTRACE_SYSCALL);
	resume_until_stop(PTRACE_SYSCALL);
	ptrace(PTRACE_GETREGS, pid, 0, &registers);
	return (long)registers.rax;
}

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(2, "usage: inject PID 'NUMBER [ARGUMENT]...'...");
	pid = (pid_t)strtol(argv[1], NULL, 10);
	struct user_regs_struct own = stop();

	for (int i = 2; i < argc; i++)
		printf("%ld\n", make_call(own, argv[i]));
	/* Detaching passes through the signal code, which restarts the process's own call. */
	ptrace(PTRACE_SETREGS, pid, 0, &own);
	return ptrace(PTRACE_DETACH, pid, 0, 0) != 0;
}
