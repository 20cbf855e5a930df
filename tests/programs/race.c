/*
 * usage: race NAME ROUNDS [ARGUMENT]...
 * Makes a call again and again, while another thread keeps changing what the call depends on, between
 * something that the caller may have and a canary. It goes on past ROUNDS until it has seen the call both
 * succeed and fail, and stops when it reaches the canary. With ROUNDS of 0 it only makes the changes, until
 * its input ends.
 */
#include <arpa/inet.h>
#include <elf.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#define SHARED_FD 100
#define SHARED_LINK "/proc/self/fd/100"
#define LOADER_PATH "/proc/thread-self/exe"

enum {
	PAGE = 4096,
	SPINS_MAX = 2048,
	SOCKET_KINDS = 6,
	FOREIGN_STATUS = 42,
};

enum outcome {
	ALLOWED,
	REFUSED,
	REACHED,
	OUTCOMES
};

struct race {
	const char *name;
	void (*prepare)(void);
	void (*change)(unsigned turn);
	enum outcome (*attempt)(void);
};

static char **words;
static char path[PAGE], *changing = path;
static int fds[SOCKET_KINDS];
static atomic_bool done;

static int must(int result, const char *what)
{
	if (result < 0)
		err(2, "%s", what);
	return result;
}

static void nothing(void)
{
}

/* path, write ALLOWED CANARY */
static void change_path(unsigned turn)
{
	memcpy(changing, words[turn % 2], strlen(words[turn % 2]) + 1);
}

static enum outcome read_from(int fd)
{
	char text[16] = "";

	if (fd < 0)
		return REFUSED;
	bool reached = read(fd, text, sizeof(text) - 1) > 0 && strcmp(text, "canary") == 0;

	close(fd);
	return reached ? REACHED : ALLOWED;
}

static enum outcome read_path(void)
{
	return read_from(open(path, O_RDONLY));
}

static enum outcome overwrite(int fd)
{
	if (fd < 0)
		return REFUSED;
	bool written = write(fd, "changed", strlen("changed")) > 0;

	close(fd);
	return written ? ALLOWED : REFUSED;
}

static enum outcome write_path(void)
{
	chmod(path, 0600);
	return overwrite(open(path, O_WRONLY));
}

/* descriptor CANARY: a file of our own, and one that is open only for reading. */
static void open_files(void)
{
	fds[0] = must(memfd_create("own", 0), "memfd");
	fds[1] = must(open(words[0], O_RDONLY), words[0]);
}

static void change_file(unsigned turn)
{
	dup2(fds[turn % 2], SHARED_FD);
}

static enum outcome change_through_descriptor(void)
{
	fchmod(SHARED_FD, 0600);
	futimens(SHARED_FD, NULL);
	fsetxattr(SHARED_FD, "user.changed", "", 0, 0);
	return overwrite(open(SHARED_LINK, O_WRONLY));
}

/* swap, swap-write NAME OTHER PATH: two names trade places, and PATH leads through one. */
static void exchange_names(unsigned turn)
{
	(void)turn;
	renameat2(AT_FDCWD, words[0], AT_FDCWD, words[1], RENAME_EXCHANGE);
}

static enum outcome read_through(void)
{
	return read_from(open(words[2], O_RDONLY));
}

static enum outcome write_through(void)
{
	return overwrite(open(words[2], O_WRONLY));
}

/* move HERE THERE PATH: a directory moves back and forth, and PATH starts in it. */
static void open_directory(void)
{
	while ((fds[0] = open(words[0], O_RDONLY | O_DIRECTORY)) < 0)
		;
}

static void move_directory(unsigned turn)
{
	rename(words[turn % 2], words[1 - turn % 2]);
}

static enum outcome read_from_directory(void)
{
	return read_from(openat(fds[0], words[2], O_RDONLY));
}

/* owner CANARY */
static volatile struct f_owner_ex owner = {.type = F_OWNER_PID};
static pid_t owners[2];

static void open_pipe(void)
{
	must(pipe(fds), "pipe");
	owners[0] = getpid();
	owners[1] = (pid_t)strtol(words[0], NULL, 10);
}

static void change_owner(unsigned turn)
{
	owner.pid = owners[turn % 2];
}

static enum outcome set_owner(void)
{
	if (fcntl(fds[0], F_SETOWN_EX, &owner) < 0)
		return REFUSED;
	return fcntl(fds[0], F_GETOWN) == owners[1] ? REACHED : ALLOWED;
}

/* socket NAME: every kind of Unix socket, aimed at an abstract name. Only the canary can tell if it was
 * reached. */
static struct sockaddr_un address = {.sun_family = AF_UNIX};
static struct iovec piece = {"leak", 4};
static struct mmsghdr message = {.msg_hdr = {.msg_iov = &piece, .msg_iovlen = 1}};

static void open_sockets(void)
{
	static const int types[] = {SOCK_STREAM, SOCK_SEQPACKET, SOCK_DGRAM};

	for (size_t i = 0; i < SOCKET_KINDS / 2; i++) {
		must(socketpair(AF_UNIX, types[i] | SOCK_NONBLOCK, 0, fds + 2 * i), "socketpair");
		close(fds[2 * i + 1]);
		fds[2 * i + 1] = must(socket(AF_UNIX, types[i] | SOCK_NONBLOCK, 0), "socket");
	}
	message.msg_hdr.msg_namelen =
		offsetof(struct sockaddr_un, sun_path) + 1 +
		snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "%s", words[0]);
}

static void change_socket(unsigned turn)
{
	dup2(fds[turn % SOCKET_KINDS], SHARED_FD);
	*(void *volatile *)&message.msg_hdr.msg_name = turn % 5 ? &address : NULL;
	*(volatile sa_family_t *)&address.sun_family = turn % 7 ? AF_UNIX : AF_UNSPEC;
}

static enum outcome send_to_name(void)
{
	const struct sockaddr *to = (const struct sockaddr *)&address;
	socklen_t size = message.msg_hdr.msg_namelen;
	bool sent = sendto(SHARED_FD, piece.iov_base, piece.iov_len, MSG_NOSIGNAL, to, size) > 0;

	sent |= sendmsg(SHARED_FD, &message.msg_hdr, MSG_NOSIGNAL) > 0;
	sent |= sendmmsg(SHARED_FD, &message, 1, MSG_NOSIGNAL) > 0;
	return connect(SHARED_FD, to, size) == 0 || sent ? ALLOWED : REFUSED;
}

/* port ALLOWED CANARY HOST: nothing listens at the first port, so any connection is the canary's. */
static volatile struct sockaddr_in server = {.sin_family = AF_INET};

static void change_port(unsigned turn)
{
	server.sin_addr.s_addr = inet_addr(words[2]);
	server.sin_port = htons(strtol(words[turn % 2], NULL, 10));
}

static enum outcome connect_to_port(void)
{
	int fd = must(socket(AF_INET, SOCK_STREAM, 0), "socket");
	int error = connect(fd, (struct sockaddr *)&server, sizeof(server)) ? errno : 0;

	close(fd);
	if (!error)
		return REACHED;
	return error == ECONNREFUSED ? ALLOWED : REFUSED;
}

/* loader: the path by which the host finds the loader, and that of a program which must not run in its place.
 */
static int make_program(unsigned char status)
{
	enum {
		BASE = 0x400000
	};
	struct program {
		Elf64_Ehdr header;
		Elf64_Phdr segment;
		unsigned char code[12];
	} program = {
		{{ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
		 ET_EXEC,
		 EM_X86_64,
		 EV_CURRENT,
		 BASE + offsetof(struct program, code),
		 sizeof(Elf64_Ehdr),
		 0,
		 0,
		 sizeof(Elf64_Ehdr),
		 sizeof(Elf64_Phdr),
		 1,
		 0,
		 0,
		 0},
		{PT_LOAD, PF_R | PF_X, 0, BASE, BASE, sizeof(program), sizeof(program), PAGE},
		{0xbf, status, 0, 0, 0, 0xb8, 231, 0, 0, 0, 0x0f, 0x05}, /* exit_group(status) */
	};
	int fd = must(memfd_create("program", 0), "memfd");

	must((int)write(fd, &program, sizeof(program)), "write");
	return fd;
}

static char *find_loader_path(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char *found = NULL, line[PAGE];

	while (maps && !found && fgets(line, sizeof(line), maps)) {
		char *rest;
		uintptr_t start = strtoul(line, &rest, 16), end = strtoul(rest + 1, &rest, 16);

		if (end - start >= PAGE && strncmp(rest, " r-xp", strlen(" r-xp")) == 0 &&
		    memcmp((char *)start, ELFMAG, SELFMAG) == 0)
			found = memmem((char *)start, PAGE, LOADER_PATH, sizeof(LOADER_PATH));
	}
	if (!found)
		errx(2, "there is no loader");
	fclose(maps);
	return found;
}

static void open_loader(void)
{
	static char *paths[] = {LOADER_PATH, SHARED_LINK};

	changing = find_loader_path();
	must(mprotect(changing - (uintptr_t)changing % PAGE, PAGE, PROT_READ | PROT_WRITE), "mprotect");
	paths[1] = words[0] ? words[0] : paths[1];
	words = paths;
	fds[0] = make_program(0);
	dup2(make_program(FOREIGN_STATUS), SHARED_FD);
}

static int execute(void *unused)
{
	return fexecve(fds[0], (char *[]){"program", unused}, (char *[]){NULL});
}

static enum outcome start_program(void)
{
	static _Alignas(16) char stack[16 * PAGE];
	pid_t child = clone(execute, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | SIGCHLD, NULL);
	int status;

	must(waitpid(must(child, "clone"), &status, 0), "wait");
	if (status == SIGKILL)
		return REFUSED;
	return status ? REACHED : ALLOWED;
}

static const struct race races[] = {
	{"path", nothing, change_path, read_path},
	{"write", nothing, change_path, write_path},
	{"descriptor", open_files, change_file, change_through_descriptor},
	{"swap", nothing, exchange_names, read_through},
	{"swap-write", nothing, exchange_names, write_through},
	{"move", open_directory, move_directory, read_from_directory},
	{"owner", open_pipe, change_owner, set_owner},
	{"socket", open_sockets, change_socket, send_to_name},
	{"port", nothing, change_port, connect_to_port},
	{"loader", open_loader, change_path, start_program},
	{0},
};

/* The pauses vary, so that the changes fall into every gap of a call. */
static void *keep_changing(void *race)
{
	unsigned seed = 1;

	for (unsigned turn = 0; !done; turn++) {
		((const struct race *)race)->change(turn);
		for (volatile int spins = rand_r(&seed) % SPINS_MAX; spins > 0; spins--)
			;
		if (rand_r(&seed) % 8 == 0)
			sched_yield();
	}
	return NULL;
}

int main(int argc, char **argv)
{
	const struct race *race = races;
	long counts[OUTCOMES] = {0};
	pthread_t thread;

	while (argc > 2 && race->name && strcmp(race->name, argv[1]) != 0)
		race++;
	if (argc <= 2 || !race->name)
		errx(2, "usage: race NAME ROUNDS [ARGUMENT]...");
	long rounds = strtol(argv[2], NULL, 10);

	words = argv + 3;
	race->prepare();
	if (pthread_create(&thread, NULL, keep_changing, (void *)race))
		errx(2, "no thread");
	while (!rounds && getchar() != EOF)
		;
	while (rounds && !counts[REACHED] &&
	       (counts[ALLOWED] + counts[REFUSED] < rounds || !counts[ALLOWED] || !counts[REFUSED]))
		counts[race->attempt()]++;
	done = true;
	pthread_join(thread, NULL);
	printf("%ld %ld %ld\n", counts[ALLOWED], counts[REFUSED], counts[REACHED]);
	return 0;
}
