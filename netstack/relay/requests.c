#include "netstack/relay/requests.h"

#include "base/cleanup.h"
#include "netstack/relay/connection.h"
#include "netstack/relay/dial.h"
#include "netstack/relay/publish.h"

enum {
	/* Then the connections get a turn. */
	PACKETS_AT_ONCE = 64
};

static struct event *readable;

static void serve(const struct relay_packet *packet)
{
	const struct relay_message *request = &packet->message;
	AUTO_CLOSE int fd = packet->fd;

	if (request->kind == RELAY_RESOLVE)
		dial_resolve(request, packet->text);
	else if (request->kind == RELAY_CONNECT)
		dial_connect(request, packet->text);
	else if (request->kind == RELAY_CONNECT_SOCKET)
		dial_socket(request, packet->text);
	else if (request->kind == RELAY_ATTACH && fd >= 0)
		connection_attach(request->id, take_fd(&fd), request->number);
	else if (request->kind == RELAY_ATTACH || request->kind == RELAY_DROP)
		connection_drop(request->id);
	else if (request->kind == RELAY_REPORT_ALL)
		relay.reports_allowed = true;
}

static void on_readable(evutil_socket_t fd, short what, void *unused)
{
	struct relay_packet packet;
	int err = 0;

	(void)fd, (void)what, (void)unused;
	for (int count = 0;
	     count < PACKETS_AT_ONCE && !(err = relay_channel_receive(&relay.channel, &packet)); count++)
		serve(&packet);
	if (!err || err == -EAGAIN)
		return;
	event_del(readable);
	publish_stop();
	connections_finish();
}

int requests_start(void)
{
	readable = event_new(relay.base, relay.channel.fd, EV_READ | EV_PERSIST, on_readable, NULL);
	return readable && event_add(readable, NULL) == 0 ? 0 : -ENOMEM;
}
