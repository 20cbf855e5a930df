/*
 * Uses each part of the supervisor once, in the tree that tests/stress/test_injected_failures.py makes. A
 * call that fails for lack of something is made again, so it must have had no effect. Any other failure, or
 * a wrong result, ends the program.
 */
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <mqueue.h>
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/ipc.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

enum {
	TRIES_MAX = 200,
	EXIT_LACK = 3,
};

static bool is_lack(int error)
{
	return error == ENOMEM || error == ENOSPC || error == EIO || error == ENFILE || error == EMFILE ||
	       error == ENOBUFS || error == EAGAIN;
}

static void note_failure(const char *call, int tries)
{
	if (!is_lack(errno) || tries == TRIES_MAX)
		err(1, "%s, at try %d", call, tries);
	warn("again: %s", call);
}

#define DO(call)                                                                                             \
	({                                                                                                   \
		long result_;                                                                                \
		for (int tries_ = 1; (result_ = (long)(call)) == -1; tries_++)                               \
			note_failure(#call, tries_);                                                         \
		result_;                                                                                     \
	})

#define EXPECT(condition) ((condition) ? (void)0 : errx(1, "not true: %s", #condition))
#define EXPECT_ERROR(call, error) EXPECT(DO((call) == -1 ? (errno == (error) ? 1 : -1) : 0))

static void put(const char *path, int flags, const char *text)
{
	int fd = DO(open(path, O_WRONLY | flags, 0644));

	EXPECT(write(fd, text, strlen(text)) == (ssize_t)strlen(text));
	close(fd);
}

static bool holds(const char *path, const char *start)
{
	char text[64] = "";
	int fd = DO(open(path, O_RDONLY));

	EXPECT(read(fd, text, sizeof(text) - 1) >= 0);
	close(fd);
	return strncmp(text, start, strlen(start)) == 0;
}

static int count_names(const char *path)
{
	_Alignas(struct dirent64) char batch[4096];
	int fd = DO(open(path, O_RDONLY | O_DIRECTORY)), count = -2;

	for (long size; (size = DO(getdents64(fd, batch, sizeof(batch))));)
		for (long at = 0; at < size; at += ((struct dirent64 *)(batch + at))->d_reclen)
			count++;
	close(fd);
	return count;
}

static void change_host_files(void)
{
	struct stat status;

	put("edited", O_APPEND, "new\n");
	EXPECT(holds("edited", "old\nnew\n"));
	put("rewritten", O_TRUNC, "new\n");
	put("large", O_APPEND, "end\n");
	DO(unlink("deleted"));
	EXPECT_ERROR(stat("deleted", &status), ENOENT);
	DO(rename("folder", "moved"));
	EXPECT(holds("moved/inner/file", "inner\n"));
	EXPECT_ERROR(rmdir("moved/inner"), ENOTEMPTY);
	DO(chmod("moved/inner/file", 0600));
	DO(renameat2(AT_FDCWD, "left", AT_FDCWD, "right", RENAME_EXCHANGE));
	DO(truncate("left", 2));
	EXPECT(holds("link", "old\nnew\n"));
	EXPECT_ERROR(open(".env", O_RDONLY), EACCES);
	EXPECT_ERROR(rename(".env", "uncovered"), EACCES);
}

static void make_files(void)
{
	char text[256];

	DO(mkdir("made", 0755));
	put("made/file", O_CREAT | O_EXCL, "text\n");
	DO(link("made/file", "made/twin"));
	DO(symlink("../made/file", "made/link"));
	EXPECT(DO(readlink("made/link", text, sizeof(text))) == 12);
	DO(mkfifo("made/fifo", 0600));
	DO(setxattr("made/file", "user.note", "value", 5, XATTR_CREATE));
	EXPECT(DO(getxattr("made/twin", "user.note", text, sizeof(text))) == 5);
	EXPECT(DO(listxattr("made/twin", text, sizeof(text))) == sizeof("user.note"));
	DO(utimensat(AT_FDCWD, "made/file", (struct timespec[]){{5, 0}, {5, 0}}, 0));
	put("made/draft", O_CREAT | O_EXCL, "second\n");
	DO(rename("made/draft", "made/twin"));
	EXPECT(count_names("made") == 4 && count_names("moved") == 1);
	DO(chdir("made"));
	DO(getcwd(text, sizeof(text)) ? 0 : -1);
	EXPECT(strcmp(strrchr(text, '/'), "/made") == 0);
	DO(chdir(".."));
}

static void use_open_files(void)
{
	int nameless = DO(open("made", O_TMPFILE | O_RDWR, 0640));
	int doomed = DO(open("doomed", O_CREAT | O_RDWR, 0644));
	int path = DO(open("made", O_PATH));
	struct stat status;
	char link[32];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", nameless);
	DO(linkat(AT_FDCWD, link, path, "named", AT_SYMLINK_FOLLOW));
	DO(fsync(nameless));
	DO(flock(doomed, LOCK_EX));
	DO(fcntl(doomed, F_SETLK, &(struct flock){.l_type = F_WRLCK}));
	DO(unlink("doomed"));
	DO(fstat(doomed, &status));
	EXPECT(status.st_nlink == 0 && (status.st_mode & 0777) == 0644);
	EXPECT(holds("/proc/self/status", "Name:\tchores\n") && holds("/dev/null", ""));
}

static void watch_a_directory(void)
{
	int events = DO(inotify_init1(IN_NONBLOCK));
	int watch = DO(inotify_add_watch(events, "made", IN_CREATE));

	DO(mkdir("made/watched", 0700));
	DO(inotify_rm_watch(events, watch));
	close(events);
}

static int connect_once(int domain, const void *address, socklen_t size)
{
	int client = DO(socket(domain, SOCK_STREAM, 0));

	if (connect(client, address, size) == 0)
		return client;
	int error = errno;

	close(client);
	errno = error;
	return -1;
}

static void talk(int domain, void *address, socklen_t size)
{
	int server = DO(socket(domain, SOCK_STREAM, 0));
	char byte;

	DO(bind(server, (struct sockaddr *)address, size));
	DO(listen(server, 1));
	DO(getsockname(server, (struct sockaddr *)address, &size));
	int client = DO(connect_once(domain, address, size));
	int accepted = DO(accept(server, NULL, NULL));

	DO(send(client, "x", 1, 0));
	EXPECT(DO(recv(accepted, &byte, 1, 0)) == 1 && byte == 'x');
	close(client);
	close(accepted);
	close(server);
}

static void use_sockets(void)
{
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	int datagrams = DO(socket(AF_INET, SOCK_DGRAM, 0));

	talk(AF_INET, &address, sizeof(address));
	talk(AF_UNIX, &(struct sockaddr_un){AF_UNIX, "\0chores"}, sizeof(struct sockaddr_un));
	DO(bind(datagrams, (struct sockaddr *)&address, sizeof(address)));
	DO(sendto(datagrams, "x", 1, 0, (struct sockaddr *)&address, sizeof(address)));
	close(datagrams);
}

static void use_ipc(void)
{
	struct {
		long type;
		char text[4];
	} letter = {1, "abc"};
	int set = DO(semget(IPC_PRIVATE, 1, 0600)), mailbox = DO(msgget(IPC_PRIVATE, 0600));
	int segment = DO(shmget(IPC_PRIVATE, 4096, 0600));

	DO(semop(set, &(struct sembuf){0, 1, SEM_UNDO}, 1));
	EXPECT(DO(semctl(set, 0, GETVAL)) == 1);
	DO(msgsnd(mailbox, &letter, sizeof(letter.text), 0));
	EXPECT(DO(msgrcv(mailbox, &letter, sizeof(letter.text), 0, 0)) == sizeof(letter.text));
	void *attached = (void *)DO(shmat(segment, NULL, 0));

	DO(shmdt(attached));
	DO(shmctl(segment, IPC_RMID, NULL));
	DO(semctl(set, 0, IPC_RMID));
	DO(msgctl(mailbox, IPC_RMID, NULL));
}

/* As on Linux, a process that is past the point of no return in fork or exec is killed instead. */
static int run_script(void)
{
	pid_t child = DO(fork());
	int status;

	if (!child) {
		execl("./script", "script", NULL);
		_exit(is_lack(errno) ? EXIT_LACK : 1);
	}
	EXPECT(waitpid(child, &status, 0) == child);
	EXPECT(!WIFEXITED(status) || WEXITSTATUS(status) != 1);
	errno = ENOMEM;
	return status ? -1 : 0;
}

static void *look(void *unused)
{
	DO(access("edited", R_OK));
	return unused;
}

static void use_processes(void)
{
	pthread_t thread;

	DO(run_script());
	DO((errno = pthread_create(&thread, NULL, look, NULL)) ? -1 : 0);
	pthread_join(thread, NULL);
	DO(kill(0, 0));
}

int main(void)
{
	dprintf(STDOUT_FILENO, "started\n");
	change_host_files();
	make_files();
	use_open_files();
	watch_a_directory();
	use_sockets();
	use_ipc();
	use_processes();
	dprintf(STDOUT_FILENO, "finished\n");
	return 0;
}
