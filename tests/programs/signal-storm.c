/*
 * Makes file calls under a fast timer whose handler lacks SA_RESTART. None of them can block, so none may
 * fail with EINTR, and none may take effect twice.
 */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

enum {
	ROUNDS = 600,
	INTERVAL_MICROSECONDS = 250
};

static volatile sig_atomic_t signalled;

static void note_signal(int number)
{
	signalled = number;
}

static int must(long result, const char *call)
{
	if (result < 0)
		err(1, "%s", call);
	return result;
}

/* Returns the descriptor number that it was given, which grows if any has leaked. */
static int one_round(void)
{
	struct stat status;
	char text[4096];
	int fd;

	must(mkdir("folder", 0755), "mkdir");
	must(chdir("folder"), "chdir");
	fd = must(open("file", O_CREAT | O_EXCL | O_WRONLY, 0644), "open");
	must(fstat(fd, &status), "fstat");
	must(close(fd), "close");
	must(rename("file", "moved"), "rename");
	must(access("moved", R_OK), "access");
	must(unlink("moved"), "unlink");
	must(stat("/usr/bin", &status), "stat");
	must(readlink("/proc/self/cwd", text, sizeof(text)), "readlink");
	must(kill(getpid(), 0), "kill");
	must(chdir(".."), "chdir");
	must(rmdir("folder"), "rmdir");
	return fd;
}

int main(void)
{
	struct sigaction action = {.sa_handler = note_signal};
	struct itimerval timer = {{0, INTERVAL_MICROSECONDS}, {0, INTERVAL_MICROSECONDS}};
	int fd = -1;

	must(sigaction(SIGALRM, &action, NULL), "sigaction");
	must(setitimer(ITIMER_REAL, &timer, NULL), "setitimer");
	for (int round = 0; round < ROUNDS; round++)
		fd = one_round();
	printf("signal: %d, last descriptor: %d\n", signalled, fd);
	return 0;
}
