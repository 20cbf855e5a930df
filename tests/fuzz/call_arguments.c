/*
 * Arguments that are mostly valid, so that calls get past their first check, and now and then anything.
 * Names, addresses and process ids never are anything: they lead only to what the fuzzer has made.
 */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "tests/fuzz/calls.h"
#include "tests/fuzz/random.h"

enum {
	PAGE = 4096,
	ARENA_SIZE = 256 << 10,
	NO_SUCH_PROCESS = 1 << 23,
};

/* The last few of each kind. Threads and children share them. */
static _Atomic long sockets[6], ipc_ids[4], queues[2], watchers[2], attachments[2], children[2];

static _Thread_local char *arena; /* a page that is not mapped follows it */
static _Thread_local size_t used;
static _Thread_local socklen_t address_size;

void arguments_start(void)
{
	arena = mmap(NULL, ARENA_SIZE + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (arena == MAP_FAILED || mprotect(arena + ARENA_SIZE, PAGE, PROT_NONE))
		_exit(1);
}

void arguments_learn(int number, long result)
{
	if (number == SYS_socket || number == SYS_accept || number == SYS_accept4)
		ANY_OF(sockets) = result;
	else if (number == SYS_shmget || number == SYS_semget || number == SYS_msgget)
		ANY_OF(ipc_ids) = result;
	else if (number == SYS_mq_open)
		ANY_OF(queues) = result;
	else if (number == SYS_inotify_init || number == SYS_inotify_init1)
		ANY_OF(watchers) = result;
	else if (number == SYS_shmat)
		ANY_OF(attachments) = result;
	else if (number == SYS_fork)
		ANY_OF(children) = result;
}

static void *take(size_t size)
{
	char *start = arena + used;

	used += (size + 15) & ~(size_t)15;
	if (used > ARENA_SIZE - PAGE)
		errx(2, "the arena is too small");
	return memset(start, 0, size);
}

static void *spoil(void *pointer)
{
	if (!ONE_IN(40))
		return pointer;
	memset(arena + ARENA_SIZE - 16, 'a', 16);
	return (void *)ANY(0, 1, -1, (int64_t)(arena + ARENA_SIZE - below(16)));
}

static uint64_t or_edge(uint64_t usual)
{
	return ONE_IN(20) ? edge_number() : usual;
}

static uint64_t length(void)
{
	return or_edge(ANY(0, 1, 8, 24, 100, 128, 1000, 4096, 8192, 9000));
}

/* Passes for many a struct: mostly zeros, with a few small fields. */
static void *structure(void)
{
	char *bytes = take(256);

	for (uint64_t count = below(6); count > 0; count--) {
		size_t width = ANY(2, 4, 8);
		uint64_t value = ONE_IN(5) ? edge_number() : below(5) - 1;

		memcpy(bytes + below(ANY(8, 32, 128) / width) * width, &value, width);
	}
	return bytes;
}

static char *append_name(char *end)
{
	static const char *const names[] = {"a", "a", "a",    "b",    "b",       "c",
					    "d", ".", ".env", "a/..", "\xff\n\e"};
	size_t size = ANY(NAME_MAX, NAME_MAX + 1, PATH_MAX);

	return ONE_IN(60) ? (char *)memset(end, ANY('x', '/'), size) + size : stpcpy(end, ANY_OF(names));
}

static char *path(void)
{
	static const char *const starts[] = {"/tmp/", "/dev/shm/", "/proc/self/cwd/", "/proc/self/root/tmp/"};
	static const char *const whole[] = {
		"",
		"/dev/null",
		"/dev/ptmx",
		"/proc/self/maps",
		"/proc/self/status",
		"/proc/self/fd",
		"/proc/self/mountinfo",
		"/proc/self/net/unix",
		"/proc/thread-self/stat",
	};
	char text[4 * PATH_MAX] = "", *end = text;

	if (ONE_IN(12))
		return strncpy(take(32), ANY_OF(whole), 32);
	if (ONE_IN(8))
		end += sprintf(text, ONE_IN(8) ? "/proc/self/fdinfo/%d" : "/proc/self/fd/%d",
			       (int)below(DESCRIPTORS_USED));
	else
		end = append_name(ONE_IN(6) ? stpcpy(end, ANY_OF(starts)) : end);
	for (int depth = 0; depth < 2 && ONE_IN(3); depth++)
		end = append_name(stpcpy(end, "/"));
	if (ONE_IN(20))
		*end++ = '/';
	return memcpy(take(end - text + 1), text, end - text);
}

static const char *short_name(void)
{
	static const char *const names[] = {"user.a", "user.a", "user.b", "user.", "trusted.a", "a/b", ""};

	return ONE_IN(20) ? memset(take(300), 'x', 255 + below(2)) : ANY_OF(names);
}

static uint64_t descriptor(void)
{
	return or_edge(below(DESCRIPTORS_USED));
}

static uint64_t open_flags(void)
{
	uint64_t flags =
		ANY(O_RDONLY, O_RDONLY, O_WRONLY, O_RDWR, O_RDWR | O_CREAT, O_PATH, O_RDWR | O_TMPFILE);

	while (ONE_IN(2))
		flags |= ANY(O_CREAT, O_EXCL, O_TRUNC, O_APPEND, O_NONBLOCK, O_DIRECTORY, O_NOFOLLOW,
			     O_CLOEXEC, O_NOATIME, O_DIRECT, 1 << below(24));
	return flags;
}

static int64_t process(void)
{
	return ANY(getpid(), getpid(), gettid(), ANY_OF(children), ANY_OF(children), 0, -getpgrp(),
		   NO_SUCH_PROCESS, -NO_SUCH_PROCESS, INT_MIN);
}

static void *address(void)
{
	union {
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
		struct sockaddr_un local;
		char room[256];
	} *made = take(sizeof(*made));
	in_port_t port = htons(ANY(0, 53, 4000, 4000, 4000, 4001));

	made->v4.sin_family = ANY(AF_INET, AF_INET, AF_INET6, AF_UNIX, AF_UNIX, ANY(AF_UNSPEC, AF_NETLINK));
	address_size = sizeof(made->v6);
	if (made->v4.sin_family == AF_INET) {
		made->v4.sin_port = port;
		made->v4.sin_addr.s_addr = htonl(ANY(INADDR_LOOPBACK, INADDR_LOOPBACK + 1, INADDR_ANY));
	} else if (made->v4.sin_family == AF_INET6) {
		made->v6.sin6_port = port;
		made->v6.sin6_addr = ONE_IN(2) ? in6addr_loopback : in6addr_any;
	} else if (made->v4.sin_family == AF_UNIX) {
		size_t size = ONE_IN(10) ? sizeof(made->local.sun_path) : below(3);

		memset(made->local.sun_path, ANY('a', 's'), size);
		if (ONE_IN(2))
			made->local.sun_path[0] = 0;
		address_size = sizeof(sa_family_t) + size;
	}
	return made;
}

static struct iovec *vectors(void)
{
	struct iovec *list = take(8 * sizeof(*list));

	for (int i = 0; i < 8; i++)
		list[i] = (struct iovec){spoil(structure()), or_edge(below(256))};
	return list;
}

static void add_control(struct msghdr *message)
{
	char *bytes = take(256);

	message->msg_control = spoil(bytes);
	for (uint64_t count = 1 + below(3); count > 0; count--) {
		struct cmsghdr *header = (struct cmsghdr *)(bytes + message->msg_controllen);
		size_t size = ANY(0, 4, 4, 8, 12, 20);
		int words[5] = {ONE_IN(4) ? getpid() : (int)descriptor(), ANY(getuid(), 3), getgid()};

		header->cmsg_len = or_edge(CMSG_LEN(size));
		header->cmsg_level = ANY(SOL_SOCKET, SOL_SOCKET, SOL_SOCKET, IPPROTO_IP, IPPROTO_IPV6);
		header->cmsg_type =
			ANY(SCM_RIGHTS, SCM_RIGHTS, SCM_CREDENTIALS, IP_PKTINFO, IPV6_PKTINFO, IPV6_HOPLIMIT);
		memcpy(CMSG_DATA(header), words, size);
		message->msg_controllen += CMSG_SPACE(size);
	}
	message->msg_controllen = or_edge(message->msg_controllen - ONE_IN(10));
}

static struct mmsghdr *messages(void)
{
	struct mmsghdr *list = take(4 * sizeof(*list));

	for (int i = 0; i < 3; i++) {
		struct msghdr *message = &list[i].msg_hdr;

		message->msg_name = ONE_IN(2) ? spoil(address()) : NULL;
		message->msg_namelen = message->msg_name ? or_edge(address_size) : 0;
		message->msg_iov = spoil(vectors());
		message->msg_iovlen = or_edge(below(4));
		if (ONE_IN(2))
			add_control(message);
	}
	return list;
}

static void *strings(void)
{
	const void **list = take(4 * sizeof(void *));

	for (uint64_t i = below(4); i-- > 0;)
		list[i] = spoil(path());
	return list;
}

static void *words(uint64_t first, uint64_t second, uint64_t third)
{
	return memcpy(take(32), (uint64_t[]){first, second, third}, 3 * sizeof(uint64_t));
}

static void *netlink_request(void)
{
	struct nlmsghdr *request = structure();

	*request = (struct nlmsghdr){or_edge(ANY(16, 20, 32)), ANY(RTM_GETLINK, RTM_GETADDR, RTM_GETROUTE, 0),
				     ANY(NLM_F_REQUEST | NLM_F_DUMP, NLM_F_REQUEST | NLM_F_ACK, 0), 1, 0};
	return request;
}

static void *interface_request(void)
{
	if (ONE_IN(3))
		return words(length(), (uintptr_t)spoil(structure()), 0);
	return ONE_IN(4) ? memset(structure(), 'x', IFNAMSIZ) : memcpy(structure(), "lo", sizeof("lo"));
}

static const void *pointer_for(char letter)
{
	switch (letter) {
	case 's':
		return path();
	case 'n':
		return short_name();
	case 'v':
		return strings();
	case 't':
		return words(or_edge(0), or_edge(1000), 0);
	case 'C':
		return words(or_edge(_LINUX_CAPABILITY_VERSION_3) | (uint64_t)process() << 32, 0, 0);
	case 'H':
		return words(open_flags(), ANY(0, 0, 0644), ONE_IN(2) ? 1 << below(7) : 0);
	case 'M':
		return messages();
	case 'N':
		return netlink_request();
	case 'Q':
		return words(length(), 0, 0);
	case 'R':
		return interface_request();
	case 'S':
		return address();
	case 'V':
		return vectors();
	case 'x':
		return ONE_IN(4) ? (void *)ANY(0, 0, 1) : structure();
	default:
		return structure();
	}
}

static uint64_t choose(const struct choices *choices)
{
	return choices->values[below(choices->count)];
}

static uint64_t argument_for(const struct recipe *recipe, char letter)
{
	switch (letter) {
	case '0':
		return 0;
	case '1':
	case '2':
		return choose(&recipe->choices[letter - '1']);
	case 'a':
		return ONE_IN(3) ? descriptor() : (uint64_t)AT_FDCWD;
	case 'd':
	case 'f':
		return descriptor();
	case 'k':
		return ONE_IN(10) ? descriptor() : (uint64_t)ANY_OF(sockets);
	case 'q':
		return ONE_IN(10) ? descriptor() : (uint64_t)ANY_OF(queues);
	case 'w':
		return ONE_IN(10) ? descriptor() : (uint64_t)ANY_OF(watchers);
	case 'j':
		return or_edge(ANY_OF(ipc_ids));
	case 'J':
		return or_edge(ANY_OF(attachments));
	case 'i':
		return or_edge(below(4));
	case 'c':
		return or_edge(below(21));
	case 'I':
		return or_edge(below(ANY(16, 80)));
	case 'l':
		return length();
	case 'o':
		return or_edge(ANY(0755, 0755, 0777, 0700, 07777, 0644));
	case 'u':
		return or_edge(ANY(-1, -1, 0, 1, getuid()));
	case 'p':
		return process();
	case 'g':
		return ANY(0, 0, SIGUSR1, SIGUSR1, SIGCONT, SIGSTOP, SIGRTMIN, -1, 65);
	case 'A':
		return or_edge(ANY(0, 0, AT_SYMLINK_NOFOLLOW, AT_EMPTY_PATH));
	case 'D':
		return ANY(AF_UNIX, AF_UNIX, AF_INET, AF_INET, AF_INET6, ANY(AF_NETLINK, AF_UNSPEC, -1));
	case 'L':
		return or_edge(address_size);
	case 'O':
		return open_flags();
	case 'T': /* a process's clock */
		return ~(uint64_t)process() << 3 | below(8);
	default:
		return (uintptr_t)spoil((void *)pointer_for(letter));
	}
}

void arguments_make(const struct recipe *recipe, uint64_t arguments[6])
{
	size_t count = strlen(recipe->letters);

	used = 0;
	for (size_t i = 0; i < 6; i++)
		arguments[i] = i < count ? argument_for(recipe, recipe->letters[i]) : 0;
}
