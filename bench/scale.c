/*
 * usage: scale files|tasks|sockets COUNT
 * Has that many at once, then gives them all up, and prints the microseconds that each took.
 */
#include <err.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
	FILES_PER_FOLDER = 100
};

static int must(int result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

static const char *folder_name(int number)
{
	static char name[32];

	snprintf(name, sizeof(name), "%d", number / FILES_PER_FOLDER);
	return name;
}

static const char *file_name(int number)
{
	static char name[64];

	snprintf(name, sizeof(name), "%s/%d", folder_name(number), number);
	return name;
}

static void use_files(int count)
{
	struct stat status;

	for (int i = 0; i < count; i++) {
		if (i % FILES_PER_FOLDER == 0)
			must(mkdir(folder_name(i), 0700), "mkdir");
		close(must(creat(file_name(i), 0600), "creat"));
	}
	for (int i = 0; i < count; i++)
		must(stat(file_name(i), &status), "stat");
	for (int i = count; i-- > 0;) {
		must(unlink(file_name(i)), "unlink");
		if (i % FILES_PER_FOLDER == 0)
			must(rmdir(folder_name(i)), "rmdir");
	}
}

static void use_tasks(int count)
{
	int gate[2];
	char byte;

	must(pipe(gate), "pipe");
	for (int i = 0; i < count; i++) {
		if (must(fork(), "fork") == 0) {
			close(gate[1]);
			_exit(read(gate[0], &byte, 1) != 0);
		}
	}
	close(gate[1]);
	for (int i = 0; i < count; i++)
		must(wait(NULL), "wait");
}

static void use_sockets(int count)
{
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	socklen_t size = sizeof(address);
	int listener = must(socket(AF_INET, SOCK_STREAM, 0), "socket");

	must(bind(listener, (struct sockaddr *)&address, size), "bind");
	must(listen(listener, SOMAXCONN), "listen");
	must(getsockname(listener, (struct sockaddr *)&address, &size), "getsockname");
	for (int i = 0; i < count; i++) {
		int client = must(socket(AF_INET, SOCK_STREAM, 0), "socket");

		must(connect(client, (struct sockaddr *)&address, size), "connect");
		must(accept(listener, NULL, NULL), "accept");
	}
	closefrom(listener);
}

static double microseconds(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

int main(int argc, char **argv)
{
	int count = argc == 3 ? atoi(argv[2]) : 0;
	struct rlimit descriptors;

	if (count <= 0)
		errx(2, "usage: scale files|tasks|sockets COUNT");
	must(getrlimit(RLIMIT_NOFILE, &descriptors), "getrlimit");
	descriptors.rlim_cur = descriptors.rlim_max;
	must(setrlimit(RLIMIT_NOFILE, &descriptors), "setrlimit");
	double start = microseconds();

	if (!strcmp(argv[1], "files"))
		use_files(count);
	else if (!strcmp(argv[1], "tasks"))
		use_tasks(count);
	else
		use_sockets(count);
	printf("%f\n", (microseconds() - start) / count);
	return 0;
}
