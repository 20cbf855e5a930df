/*
 * For LD_PRELOAD: makes chosen library calls fail, in ukrun's own processes and in the libraries that they
 * use. Guests do not inherit the variable. INJECT_PLAN names a file that holds a struct plan.
 */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum resource {
	MEMORY = 1,
	DISK = 2,
	DESCRIPTORS = 4,
};

enum {
	FRAMES_MAX = 24
};

/* Uses of `resource` count from 1, across all processes. Those from `first` to `last` fail with `error`. */
static struct plan {
	uint64_t resource, error, first, last;
	_Atomic uint64_t uses;
	uint64_t frames[FRAMES_MAX]; /* of the first failure, as addresses in their files */
} * plan;

static _Thread_local bool is_inside;

__attribute__((constructor)) static void map_plan(void)
{
	const char *path = getenv("INJECT_PLAN");
	int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
	void *mapping = mmap(NULL, sizeof(*plan), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0), *frame;

	if (mapping == MAP_FAILED)
		abort();
	close(fd);
	backtrace(&frame, 1); /* loads the unwinder while files can still be opened */
	plan = mapping;
}

static void record_frames(void)
{
	void *frames[FRAMES_MAX];
	Dl_info file;

	is_inside = true;
	for (int i = backtrace(frames, FRAMES_MAX); i-- > 0;)
		if (dladdr(frames[i], &file) && !strstr(file.dli_fname, ".so"))
			plan->frames[i] = (char *)frames[i] - (char *)file.dli_fbase - 1;
	is_inside = false;
}

static bool fails(unsigned resources)
{
	if (!plan || is_inside || !(plan->resource & resources))
		return false;
	uint64_t use = ++plan->uses;

	if (use < plan->first || use > plan->last)
		return false;
	if (use == plan->first)
		record_frames();
	errno = (int)plan->error;
	return true;
}

/* Not pipes, sockets and the user's streams. fstat() would wait for a supervisor that does not serve yet. */
static unsigned disk_if_file(int fd)
{
	return fd > STDERR_FILENO && lseek(fd, 0, SEEK_CUR) >= 0 ? DISK : 0;
}

/* A full disk does not keep a file that exists from being opened. */
static unsigned needs_of_open(int dir, const char *path, int flags)
{
	bool creates = (flags & O_CREAT) && faccessat(dir, path, F_OK, 0) < 0;

	return DESCRIPTORS | (creates || (flags & O_TMPFILE) == O_TMPFILE ? DISK : 0);
}

#define REAL(name)                                                                                           \
	({                                                                                                   \
		static __typeof__(name) *_Atomic real;                                                       \
		if (!real)                                                                                   \
			real = dlsym(RTLD_NEXT, #name);                                                      \
		(__typeof__(name) *)real;                                                                    \
	})

/* NOLINTBEGIN(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name) */
#define INTERPOSE(type, name, resources, failure, parameters, arguments)                                     \
	type name parameters                                                                                 \
	{                                                                                                    \
		return fails(resources) ? (failure) : REAL(name) arguments;                                  \
	}

#define MODE_AFTER(flags)                                                                                    \
	({                                                                                                   \
		va_list rest;                                                                                \
		va_start(rest, flags);                                                                       \
		mode_t mode = va_arg(rest, mode_t);                                                          \
		va_end(rest);                                                                                \
		mode;                                                                                        \
	})

/* ASan asks this for each new thread, and aborts if it cannot allocate. */
int pthread_getattr_np(pthread_t thread, pthread_attr_t *attributes)
{
	is_inside = true;
	int error = REAL(pthread_getattr_np)(thread, attributes);

	is_inside = false;
	return error;
}

/* What _FORTIFY_SOURCE turns an open without a mode into. */
int __open_2(const char *path, int flags);
int __openat_2(int dir, const char *path, int flags);

/* clang-format off */
INTERPOSE(void *, malloc, MEMORY, NULL, (size_t size), (size))
INTERPOSE(void *, calloc, MEMORY, NULL, (size_t count, size_t size), (count, size))
INTERPOSE(void *, realloc, MEMORY, NULL, (void *old, size_t size), (old, size))
/* ASan has its own of these three, which do not call the ones above. */
INTERPOSE(void *, reallocarray, MEMORY, NULL, (void *old, size_t count, size_t size), (old, count, size))
INTERPOSE(char *, strdup, MEMORY, NULL, (const char *text), (text))
INTERPOSE(char *, strndup, MEMORY, NULL, (const char *text, size_t size), (text, size))

INTERPOSE(ssize_t, write, disk_if_file(fd), -1, (int fd, const void *bytes, size_t size), (fd, bytes, size))
INTERPOSE(ssize_t, pwrite64, DISK, -1, (int fd, const void *bytes, size_t size, off64_t at), (fd, bytes, size, at))
INTERPOSE(ssize_t, sendfile, DISK, -1, (int to, int from, off_t *at, size_t size), (to, from, at, size))
INTERPOSE(ssize_t, copy_file_range, DISK, -1,
	  (int from, off64_t *start, int to, off64_t *at, size_t size, unsigned flags),
	  (from, start, to, at, size, flags))
INTERPOSE(int, ftruncate, DISK, -1, (int fd, off_t size), (fd, size))
INTERPOSE(int, ftruncate64, DISK, -1, (int fd, off64_t size), (fd, size))
INTERPOSE(int, posix_fallocate, DISK, errno, (int fd, off_t at, off_t size), (fd, at, size))
INTERPOSE(int, fsync, DISK, -1, (int fd), (fd))
INTERPOSE(int, fdatasync, DISK, -1, (int fd), (fd))
INTERPOSE(int, mkdir, DISK, -1, (const char *path, mode_t mode), (path, mode))
INTERPOSE(int, mkdirat, DISK, -1, (int dir, const char *path, mode_t mode), (dir, path, mode))
INTERPOSE(int, mkfifoat, DISK, -1, (int dir, const char *path, mode_t mode), (dir, path, mode))
INTERPOSE(int, rename, DISK, -1, (const char *from, const char *to), (from, to))
INTERPOSE(int, renameat, DISK, -1, (int dir, const char *from, int other, const char *to), (dir, from, other, to))
INTERPOSE(int, linkat, DISK, -1, (int dir, const char *from, int other, const char *to, int flags),
	  (dir, from, other, to, flags))

INTERPOSE(int, open, needs_of_open(AT_FDCWD, path, flags), -1, (const char *path, int flags, ...),
	  (path, flags, MODE_AFTER(flags)))
INTERPOSE(int, open64, needs_of_open(AT_FDCWD, path, flags), -1, (const char *path, int flags, ...),
	  (path, flags, MODE_AFTER(flags)))
INTERPOSE(int, openat, needs_of_open(dir, path, flags), -1, (int dir, const char *path, int flags, ...),
	  (dir, path, flags, MODE_AFTER(flags)))
INTERPOSE(int, __open_2, DESCRIPTORS, -1, (const char *path, int flags), (path, flags))
INTERPOSE(int, __openat_2, DESCRIPTORS, -1, (int dir, const char *path, int flags), (dir, path, flags))
INTERPOSE(DIR *, opendir, DESCRIPTORS, NULL, (const char *path), (path))
INTERPOSE(int, dup, DESCRIPTORS, -1, (int fd), (fd))
INTERPOSE(int, pipe2, DESCRIPTORS, -1, (int ends[2], int flags), (ends, flags))
INTERPOSE(int, socket, DESCRIPTORS, -1, (int domain, int type, int protocol), (domain, type, protocol))
INTERPOSE(int, socketpair, DESCRIPTORS, -1, (int domain, int type, int protocol, int ends[2]),
	  (domain, type, protocol, ends))
INTERPOSE(int, memfd_create, DESCRIPTORS, -1, (const char *name, unsigned flags), (name, flags))
INTERPOSE(int, eventfd, DESCRIPTORS, -1, (unsigned count, int flags), (count, flags))
INTERPOSE(int, timerfd_create, DESCRIPTORS, -1, (int clock, int flags), (clock, flags))
INTERPOSE(int, epoll_create1, DESCRIPTORS, -1, (int flags), (flags))
INTERPOSE(int, inotify_init1, DESCRIPTORS, -1, (int flags), (flags))
/* clang-format on */

int fcntl(int fd, int request, ...)
{
	va_list rest;

	va_start(rest, request);
	long argument = va_arg(rest, long);

	va_end(rest);
	return request == F_DUPFD_CLOEXEC && fails(DESCRIPTORS) ? -1 : REAL(fcntl)(fd, request, argument);
}

long syscall(long number, ...)
{
	long words[6];
	va_list rest;

	va_start(rest, number);
	for (int i = 0; i < 6; i++)
		words[i] = va_arg(rest, long);
	va_end(rest);
	if ((number == SYS_openat2 || number == SYS_pidfd_open) && fails(DESCRIPTORS))
		return -1;
	return REAL(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
/* NOLINTEND(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name) */
