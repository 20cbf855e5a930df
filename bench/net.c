/*
 * Measures TCP on the loopback.
 *
 *	net serve            prints its port, and serves one connection after another until its input ends
 *	net MEASURE [PORT]   prints one figure, against that server or else one of its own
 */
#include <err.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
	BLOCK = 128 * 1024,
	BLOCKS = 8192,
	CONNECTIONS = 3000,
	ROUND_TRIPS = 20000,
	ECHO = 'e',
	SINK = 's',
};

static char block[BLOCK];
static struct sockaddr_in server = {.sin_family = AF_INET};

static long must(long result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* The first byte says whether to echo, or to count the bytes and answer with their number. */
static void serve(int fd)
{
	ssize_t size = read(fd, block, sizeof(block));
	int echoes = block[0] == ECHO;
	long total = 0;

	for (; size > 0; size = read(fd, block, sizeof(block))) {
		total += size;
		if (echoes)
			must(write(fd, block, size), "write");
	}
	if (!echoes)
		must(write(fd, &total, sizeof(total)), "write");
	close(fd);
}

static pid_t start_server(void)
{
	int listener = must(socket(AF_INET, SOCK_STREAM, 0), "socket");

	must(bind(listener, (struct sockaddr *)&server, sizeof(server)), "bind");
	must(listen(listener, SOMAXCONN), "listen");
	must(getsockname(listener, (struct sockaddr *)&server, &(socklen_t){sizeof(server)}), "getsockname");
	pid_t pid = must(fork(), "fork");

	if (pid) {
		close(listener);
		return pid;
	}
	for (;;)
		serve(must(accept(listener, NULL, NULL), "accept"));
}

static int dial(void)
{
	int fd = must(socket(AF_INET, SOCK_STREAM, 0), "socket");

	must(connect(fd, (struct sockaddr *)&server, sizeof(server)), "connect");
	return fd;
}

static void exchange(int fd)
{
	char byte = ECHO;

	if (write(fd, &byte, 1) != 1 || read(fd, &byte, 1) != 1)
		errx(1, "no echo");
}

static double gigabytes_a_second(void)
{
	int fd = dial();
	double start = now();
	long total = 0;

	memset(block, SINK, sizeof(block));
	for (int i = 0; i < BLOCKS; i++)
		must(write(fd, block, sizeof(block)), "write");
	shutdown(fd, SHUT_WR);
	if (recv(fd, &total, sizeof(total), MSG_WAITALL) < 0 || total != (long)BLOCKS * BLOCK)
		errx(1, "%ld bytes arrived", total);
	close(fd);
	return (double)total / 1e9 / (now() - start);
}

static double connections_a_second(void)
{
	double start = now();

	for (int i = 0; i < CONNECTIONS; i++) {
		int fd = dial();

		exchange(fd);
		close(fd);
	}
	return CONNECTIONS / (now() - start);
}

static double round_trip_microseconds(void)
{
	int fd = dial();
	double start = now();

	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
	for (int i = 0; i < ROUND_TRIPS; i++)
		exchange(fd);
	close(fd);
	return (now() - start) * 1e6 / ROUND_TRIPS;
}

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(2, "usage: net serve|throughput|connections|round-trip [PORT]");
	server.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	server.sin_port = htons(argc > 2 ? atoi(argv[2]) : 0);
	pid_t own_server = server.sin_port ? 0 : start_server();

	if (!strcmp(argv[1], "serve")) {
		dprintf(STDOUT_FILENO, "%d\n", ntohs(server.sin_port));
		while (read(STDIN_FILENO, block, sizeof(block)) > 0)
			continue;
	} else if (!strcmp(argv[1], "throughput")) {
		printf("%f\n", gigabytes_a_second());
	} else if (!strcmp(argv[1], "connections")) {
		printf("%f\n", connections_a_second());
	} else {
		printf("%f\n", round_trip_microseconds());
	}
	if (own_server) {
		kill(own_server, SIGKILL);
		waitpid(own_server, NULL, 0);
	}
	return 0;
}
