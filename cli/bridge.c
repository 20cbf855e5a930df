#include "cli/bridge.h"

#include <fcntl.h>
#include <sys/socket.h>

#include "base/cleanup.h"

int bridge_open(struct bridge *bridge, int socket, ino_t inode)
{
	int type, listens, ends[2];
	socklen_t size = sizeof(type);

	*bridge =
		(struct bridge){.inode = inode, .outside = -1, .inside = -1, .guest_end = -1, .writes = true};
	flow_init(&bridge->in, true);
	flow_init(&bridge->out, true);
	if (getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &size) < 0 ||
	    getsockopt(socket, SOL_SOCKET, SO_ACCEPTCONN, &listens, &size) < 0)
		return last_error();
	if (listens)
		return -ENOTCONN;
	if (socketpair(AF_UNIX, (type == SOCK_STREAM ? type : SOCK_SEQPACKET) | SOCK_CLOEXEC, 0, ends) < 0)
		return last_error();
	bridge->inside = ends[0];
	bridge->guest_end = ends[1];
	bridge->outside = or_errno(fcntl(socket, F_DUPFD_CLOEXEC, 0));
	if (bridge->outside < 0)
		return bridge->outside;
	return or_errno(fcntl(bridge->guest_end, F_SETFL, fcntl(socket, F_GETFL) & O_NONBLOCK));
}

static void close_ends(struct bridge *bridge)
{
	cleanup_close(&bridge->outside);
	cleanup_close(&bridge->inside);
	bridge->outside = bridge->inside = -1;
	bridge->reads = bridge->writes = false;
}

void bridge_free(struct bridge *bridge)
{
	close_ends(bridge);
	cleanup_close(&bridge->guest_end);
	flow_free(&bridge->in);
	flow_free(&bridge->out);
}

void bridge_start(struct bridge *bridge)
{
	close(take_fd(&bridge->guest_end));
	if (!bridge->reads)
		shutdown(bridge->inside, SHUT_WR);
}

void bridge_watch(const struct bridge *bridge, struct pollfd watch[2])
{
	watch[0] = (struct pollfd){.fd = bridge->outside};
	watch[1] = (struct pollfd){.fd = bridge->inside};
	if (bridge->reads)
		flow_watch(&bridge->in, &watch[0], &watch[1]);
	if (bridge->writes)
		flow_watch(&bridge->out, &watch[1], &watch[0]);
}

/* Returns false once nothing more can pass. */
static bool copy(struct flow *flow, int from, int to)
{
	ssize_t size = flow_is_empty(flow) ? flow_fill(flow, from) : -EAGAIN;

	return (size > 0 || size == -EAGAIN) && flow_drain(flow, to) == 0;
}

static bool has_hung_up(int socket)
{
	struct pollfd watch = {.fd = socket};

	return poll(&watch, 1, 0) > 0 && (watch.revents & POLLHUP);
}

void bridge_serve(struct bridge *bridge)
{
	if (bridge->writes && !copy(&bridge->out, bridge->inside, bridge->outside)) {
		bridge->writes = false;
		/* A shutdown would also cut off the programs that share the socket, so a close is not one. */
		if (has_hung_up(bridge->inside))
			bridge->reads = false;
		else
			shutdown(bridge->outside, SHUT_WR);
		shutdown(bridge->inside, SHUT_RD);
	}
	if (bridge->reads && !copy(&bridge->in, bridge->outside, bridge->inside)) {
		bridge->reads = false;
		shutdown(bridge->inside, SHUT_WR);
	}
	if (!bridge->reads && !bridge->writes)
		close_ends(bridge);
}

bool bridge_finish(struct bridge *bridge)
{
	bridge->reads = false;
	/* Another run's guest may still hold the other end. This leaves what is queued, and then the end. */
	if (bridge->writes)
		shutdown(bridge->inside, SHUT_RDWR);
	bridge_serve(bridge);
	return !bridge->writes;
}
