#include "base/packet.h"

#include <string.h>
#include <sys/socket.h>

#include "base/cleanup.h"

union control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(PACKET_FDS_MAX * sizeof(int))];
};

/* The length is exact: the padding of CMSG_SPACE would let one more descriptor in. */
static struct msghdr describe(const struct packet *packet, union control *control)
{
	return (struct msghdr){.msg_iov = (struct iovec *)packet->parts,
			       .msg_iovlen = packet->part_count,
			       .msg_control = control,
			       .msg_controllen =
				       packet->fd_count ? CMSG_LEN(packet->fd_count * sizeof(int)) : 0};
}

ssize_t packet_send(int socket, const struct packet *packet, int flags)
{
	union control control;
	struct msghdr message = describe(packet, &control);

	if (packet->fd_count > PACKET_FDS_MAX)
		return -EINVAL;
	control.header = (struct cmsghdr){message.msg_controllen, SOL_SOCKET, SCM_RIGHTS};
	if (packet->fd_count)
		memcpy(control.bytes + CMSG_LEN(0), packet->fds, packet->fd_count * sizeof(int));
	ssize_t size = TEMP_FAILURE_RETRY(sendmsg(socket, &message, flags | MSG_NOSIGNAL));

	return size < 0 ? last_error() : size;
}

ssize_t packet_receive(int socket, const struct packet *packet)
{
	union control control;
	struct msghdr message = describe(packet, &control);

	if (packet->fd_count > PACKET_FDS_MAX)
		return -EINVAL;
	memset(packet->fds, -1, packet->fd_count * sizeof(int));
	ssize_t size = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));

	if (size < 0)
		return last_error();
	if (CMSG_FIRSTHDR(&message) && control.header.cmsg_type == SCM_RIGHTS)
		memcpy(packet->fds, control.bytes + CMSG_LEN(0), control.header.cmsg_len - CMSG_LEN(0));
	return size;
}
