#include "netstack/relay_channel.h"

#include <string.h>
#include <sys/socket.h>
#include <utlist.h>

#include "base/cleanup.h"

struct queued_packet {
	struct queued_packet *prev, *next;
	struct relay_message message;
	int fd;
	char text[];
};

union attachment {
	struct cmsghdr header;
	char space[CMSG_SPACE(sizeof(int))];
};

static int transmit(int socket, const struct relay_message *message, const char *text, int fd)
{
	union attachment control = {.header = {.cmsg_len = CMSG_LEN(sizeof(int)),
					       .cmsg_level = SOL_SOCKET,
					       .cmsg_type = SCM_RIGHTS}};
	struct iovec parts[] = {{(void *)message, sizeof(*message)},
				{(void *)text, strnlen(text, RELAY_TEXT_SIZE - 1)}};
	struct msghdr packet = {.msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts)};

	if (fd >= 0) {
		memcpy(control.space + CMSG_LEN(0), &fd, sizeof(fd));
		packet.msg_control = &control;
		packet.msg_controllen = sizeof(control);
		if (TEMP_FAILURE_RETRY(sendmsg(socket, &packet, MSG_NOSIGNAL)) >= 0)
			return 0;
		if (errno != ETOOMANYREFS)
			return last_error();
		packet.msg_controllen = 0;
	}
	return TEMP_FAILURE_RETRY(sendmsg(socket, &packet, MSG_NOSIGNAL)) < 0 ? last_error() : 0;
}

int relay_channel_send(struct relay_channel *channel, const struct relay_message *message, const char *text,
		       int fd)
{
	AUTO_CLOSE int owned = fd;
	const char *string = text ? text : "";
	int err = channel->queue ? -EAGAIN : transmit(channel->fd, message, string, fd);
	struct queued_packet *packet;
	size_t size;

	if (err != -EAGAIN)
		return err;
	size = strnlen(string, RELAY_TEXT_SIZE - 1);
	packet = calloc(1, sizeof(*packet) + size + 1);
	if (!packet)
		return -ENOMEM;
	packet->message = *message;
	packet->fd = take_fd(&owned);
	memcpy(packet->text, string, size);
	DL_APPEND(channel->queue, packet);
	channel->queued++;
	return 0;
}

static void drop_first(struct relay_channel *channel)
{
	struct queued_packet *packet = channel->queue;

	DL_DELETE(channel->queue, packet);
	channel->queued--;
	cleanup_close(&packet->fd);
	free(packet);
}

int relay_channel_flush(struct relay_channel *channel)
{
	while (channel->queue) {
		const struct queued_packet *packet = channel->queue;
		int err = transmit(channel->fd, &packet->message, packet->text, packet->fd);

		if (err)
			return err;
		drop_first(channel);
	}
	return 0;
}

int relay_channel_receive(const struct relay_channel *channel, struct relay_packet *packet)
{
	union attachment control = {0};
	struct iovec parts[] = {{&packet->message, sizeof(packet->message)},
				{packet->text, sizeof(packet->text) - 1}};
	/* Room for exactly one descriptor: the padding of CMSG_SPACE would let a second in. */
	struct msghdr header = {.msg_iov = parts,
				.msg_iovlen = ARRAY_SIZE(parts),
				.msg_control = &control,
				.msg_controllen = CMSG_LEN(sizeof(int))};
	ssize_t size = TEMP_FAILURE_RETRY(recvmsg(channel->fd, &header, MSG_CMSG_CLOEXEC));

	packet->fd = -1;
	if (size < 0 && errno == EAGAIN)
		return -EAGAIN;
	if (size < (ssize_t)sizeof(packet->message))
		return -EPIPE;
	packet->text[size - sizeof(packet->message)] = 0;
	if (control.header.cmsg_len == CMSG_LEN(sizeof(int)) && control.header.cmsg_type == SCM_RIGHTS)
		memcpy(&packet->fd, control.space + CMSG_LEN(0), sizeof(int));
	return 0;
}

void relay_channel_clear(struct relay_channel *channel)
{
	while (channel->queue)
		drop_first(channel);
}
