/* Messages with descriptors, on a Unix socket. These return a size or a negative errno value. */
#pragma once

#include <sys/types.h>
#include <sys/uio.h>

enum {
	PACKET_FDS_MAX = 253 /* Linux's SCM_MAX_FD */
};

struct packet {
	const struct iovec *parts;
	size_t part_count;
	int *fds;
	size_t fd_count;
};

ssize_t packet_send(int socket, const struct packet *packet, int flags);

/* Takes at most `fd_count` descriptors, close-on-exec. The places of those that did not come hold -1. */
ssize_t packet_receive(int socket, const struct packet *packet);
