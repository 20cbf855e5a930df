/*
 * usage: socket-race CANARY
 * Sends and connects while another thread keeps changing the address and the descriptor that the calls use.
 * CANARY is an abstract Unix name, without its first byte, that the test listens on with each type of socket.
 */
#include <err.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
	ROUNDS = 1500,
	SHARED_FD = 100,
	KINDS = 6,
};

static struct sockaddr_un address = {.sun_family = AF_UNIX};
static struct iovec piece = {"leak", 4};
static struct mmsghdr message = {.msg_hdr = {.msg_iov = &piece, .msg_iovlen = 1}};
static int kinds[KINDS];
static atomic_bool done;

static void *disturb(void *unused)
{
	for (unsigned turn = 0; !done; turn++) {
		dup2(kinds[turn % KINDS], SHARED_FD);
		*(void *volatile *)&message.msg_hdr.msg_name = turn % 5 ? &address : NULL;
		*(volatile sa_family_t *)&address.sun_family = turn % 7 ? AF_UNIX : AF_UNSPEC;
	}
	return unused;
}

static void make_sockets(void)
{
	static const int types[] = {SOCK_STREAM, SOCK_SEQPACKET, SOCK_DGRAM};

	for (size_t i = 0; i < KINDS / 2; i++) {
		int pair[2];

		if (socketpair(AF_UNIX, types[i] | SOCK_NONBLOCK, 0, pair))
			err(1, "socketpair");
		close(pair[1]);
		kinds[2 * i] = pair[0];
		kinds[2 * i + 1] = socket(AF_UNIX, types[i] | SOCK_NONBLOCK, 0);
	}
}

int main(int argc, char **argv)
{
	const struct sockaddr *to = (const struct sockaddr *)&address;
	pthread_t thread;

	if (argc != 2 || strlen(argv[1]) >= sizeof(address.sun_path))
		errx(2, "usage: socket-race CANARY");
	socklen_t size = offsetof(struct sockaddr_un, sun_path) + 1 + strlen(argv[1]);

	memcpy(address.sun_path + 1, argv[1], strlen(argv[1]));
	message.msg_hdr.msg_namelen = size;
	make_sockets();
	if (pthread_create(&thread, NULL, disturb, NULL))
		errx(1, "no thread");
	long successes = 0;

	for (int round = 0; round < ROUNDS; round++) {
		successes += sendto(SHARED_FD, piece.iov_base, piece.iov_len, MSG_NOSIGNAL, to, size) > 0;
		successes += sendmsg(SHARED_FD, &message.msg_hdr, MSG_NOSIGNAL) > 0;
		successes += sendmmsg(SHARED_FD, &message, 1, MSG_NOSIGNAL) > 0;
		successes += connect(SHARED_FD, to, size) == 0;
	}
	done = 1;
	pthread_join(thread, NULL);
	printf("%d rounds\n", ROUNDS);
	fprintf(stderr, "%ld calls succeeded\n", successes);
	return 0;
}
