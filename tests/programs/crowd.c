/*
 * usage: crowd processes|threads|blocked COUNT
 * Starts that many, which each use a file and then wait. With all of them waiting, it uses files itself,
 * prints its process id and reads a line. Then it lets them finish, and checks that each one did.
 */
#include <err.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECKED(call) checked(call, #call)

enum wait {
	ON_PIPE,
	ON_FIFO,
	ON_ACCEPT,
	ON_LOCK,
	ON_SEMAPHORE,
	WAITS
};

static struct sockaddr_in address = {.sin_family = AF_INET};
static int arrivals[2], gate[2], listener, lock, semaphore;

static long checked(long result, const char *call)
{
	if (result < 0)
		err(1, "%s", call);
	return result;
}

static void use_a_file(void)
{
	char name[32];

	snprintf(name, sizeof(name), "file-%d", gettid());
	close(CHECKED(open(name, O_WRONLY | O_CREAT | O_EXCL, 0600)));
	CHECKED(unlink(name));
}

static void *take_part(void *how)
{
	char byte = 0;

	use_a_file();
	CHECKED(write(arrivals[1], &byte, 1));
	if ((long)how == ON_PIPE)
		CHECKED(read(gate[0], &byte, 1));
	else if ((long)how == ON_FIFO)
		CHECKED(open("fifo", O_RDONLY));
	else if ((long)how == ON_ACCEPT)
		CHECKED(accept(listener, NULL, NULL));
	else if ((long)how == ON_LOCK)
		CHECKED(flock(CHECKED(open("lock", O_RDONLY)), LOCK_SH));
	else
		CHECKED(semop(semaphore, &(struct sembuf){0, -1, 0}, 1));
	use_a_file();
	return NULL;
}

static void prepare(void)
{
	socklen_t size = sizeof(address);

	address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	CHECKED(pipe(arrivals));
	CHECKED(pipe(gate));
	CHECKED(mkfifo("fifo", 0600));
	listener = CHECKED(socket(AF_INET, SOCK_STREAM, 0));
	CHECKED(bind(listener, (struct sockaddr *)&address, size));
	CHECKED(listen(listener, SOMAXCONN));
	CHECKED(getsockname(listener, (struct sockaddr *)&address, &size));
	lock = CHECKED(open("lock", O_RDONLY | O_CREAT, 0600));
	CHECKED(flock(lock, LOCK_EX));
	semaphore = CHECKED(semget(IPC_PRIVATE, 1, 0600));
}

static void release(enum wait how)
{
	if (how == ON_PIPE) {
		CHECKED(write(gate[1], "", 1));
	} else if (how == ON_ACCEPT) {
		int client = CHECKED(socket(AF_INET, SOCK_STREAM, 0));

		CHECKED(connect(client, (struct sockaddr *)&address, sizeof(address)));
		close(client);
	} else if (how == ON_SEMAPHORE) {
		CHECKED(semop(semaphore, &(struct sembuf){0, 1, 0}, 1));
	}
}

static void start(pthread_t *thread, long how)
{
	pthread_attr_t attributes;

	if (!thread) {
		if (CHECKED(fork()) == 0)
			_exit(take_part((void *)how) != NULL);
		return;
	}
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 64 << 10);
	if (pthread_create(thread, &attributes, take_part, (void *)how))
		errx(1, "cannot start a thread");
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: crowd processes|threads|blocked COUNT");
	long count = strtol(argv[2], NULL, 10), kinds = strcmp(argv[1], "blocked") == 0 ? WAITS : 1;
	pthread_t *threads = strcmp(argv[1], "threads") == 0 ? calloc(count, sizeof(*threads)) : NULL;
	int status = 0;
	char byte;

	prepare();
	for (long i = 0; i < count; i++)
		start(threads ? &threads[i] : NULL, i % kinds);
	for (long i = 0; i < count; i++)
		CHECKED(read(arrivals[0], &byte, 1));
	for (int i = 0; i < 100; i++)
		use_a_file();
	dprintf(STDOUT_FILENO, "%d\n", getpid());
	CHECKED(read(STDIN_FILENO, &byte, 1));
	CHECKED(open("fifo", O_RDWR));
	CHECKED(flock(lock, LOCK_UN));
	for (long i = 0; i < count; i++)
		release(i % kinds);
	for (long i = 0; i < count; i++)
		if (threads ? pthread_join(threads[i], NULL) : wait(&status) < 0 || status)
			errx(1, "not all have finished");
	return 0;
}
