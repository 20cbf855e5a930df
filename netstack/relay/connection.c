#include "netstack/relay/connection.h"

#include <netinet/tcp.h>
#include <sys/param.h>
#include <uthash.h>

#include "base/cleanup.h"
#include "netstack/relay/passage.h"

enum {
	CONNECTIONS_MAX = 16384,
	SPARE_DESCRIPTORS = 64,
	/* Then the other connections get a turn. */
	STEPS_AT_ONCE = 8,
	FINISH_SECONDS_MAX = 20,
};

/* At the end, how long nothing may move before we give up on what is left. */
static const struct timeval finish_patience = {.tv_sec = 5};

struct connection {
	uint64_t ticket;
	struct passage passage;
	struct event *again;
	UT_hash_handle hh;
};

static struct connection *connections;
static size_t room;
static uint64_t last_ticket;
static bool finishing, moved;

void connections_limit(size_t descriptors)
{
	room = MIN((descriptors - MIN(descriptors / 2, SPARE_DESCRIPTORS)) / 2, CONNECTIONS_MAX);
}

bool connection_reserve_room(void)
{
	if (!room) {
		control_warn("too many outside connections at once; close some, or raise `ulimit -Hn`");
		return false;
	}
	room--;
	return true;
}

void connection_release_room(void)
{
	room++;
}

static void destroy(struct connection *connection, bool with_reset)
{
	if (connection->hh.tbl)
		HASH_DEL(connections, connection);
	if (connection->again)
		event_free(connection->again);
	passage_close(&connection->passage, with_reset);
	free(connection);
	connection_release_room();
	if (finishing && !connections)
		event_base_loopbreak(relay.base);
}

static void on_event(evutil_socket_t fd, short what, void *data)
{
	struct connection *connection = data;
	struct passage *passage = &connection->passage;
	enum progress progress = PROGRESS_SOME;

	if (what & EV_READ)
		(fd == passage->guest.fd ? &passage->guest : &passage->host)->drained = false;
	for (int step = 0; step < STEPS_AT_ONCE && progress == PROGRESS_SOME; step++) {
		progress = passage_step(passage);
		moved |= progress == PROGRESS_SOME;
	}
	if (progress == PROGRESS_NONE)
		return;
	/* Not event_active(), which would run us again before the loop has looked for other events. */
	if (progress != PROGRESS_SOME || evtimer_add(connection->again, &(struct timeval){0}))
		destroy(connection, progress != PROGRESS_DONE);
}

int connection_park(int fd, const struct route *route, uint64_t *ticket)
{
	struct connection *connection = calloc(1, sizeof(*connection));

	if (!connection || !connection_reserve_room()) {
		free(connection);
		close(fd);
		return -ENOBUFS;
	}
	/* The guest has already chosen how to batch its writes. Nor can it ask for probes of an idle peer. */
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){true}, sizeof(int));
	setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){true}, sizeof(int));
	passage_open(&connection->passage, fd, route);
	*ticket = connection->ticket = ++last_ticket;
	HASH_ADD(hh, connections, ticket, sizeof(connection->ticket), connection);
	if (connection->hh.tbl)
		return 0;
	destroy(connection, true);
	return -ENOBUFS;
}

static struct connection *find_parked(uint64_t ticket)
{
	struct connection *connection;

	HASH_FIND(hh, connections, &ticket, sizeof(ticket), connection);
	return connection && connection->passage.guest.fd < 0 ? connection : NULL;
}

void connection_attach(uint64_t ticket, int far, size_t filler)
{
	struct connection *connection = find_parked(ticket);
	struct passage *passage;

	if (!connection) {
		close(far);
		return;
	}
	passage = &connection->passage;
	passage->guest.fd = far;
	connection->again = evtimer_new(relay.base, on_event, connection);
	if (!connection->again || stream_skip_filler(&passage->guest, filler) ||
	    stream_watch(&passage->guest, on_event, connection) ||
	    stream_watch(&passage->host, on_event, connection))
		destroy(connection, true);
}

void connection_drop(uint64_t ticket)
{
	struct connection *connection = find_parked(ticket);

	if (connection)
		destroy(connection, true);
}

static void on_patience_over(evutil_socket_t fd, short what, void *unused)
{
	static time_t waited;

	(void)fd, (void)what, (void)unused;
	waited += finish_patience.tv_sec;
	if (!moved || waited >= FINISH_SECONDS_MAX) {
		/* A reset, so that no server takes a part for the whole. */
		while (connections)
			destroy(connections, true);
		return;
	}
	connections_finish();
}

void connections_finish(void)
{
	struct connection *connection, *next;

	finishing = true;
	moved = false;
	HASH_ITER(hh, connections, connection, next)
		connection_drop(connection->ticket);
	if (!connections ||
	    event_base_once(relay.base, -1, EV_TIMEOUT, on_patience_over, NULL, &finish_patience))
		event_base_loopbreak(relay.base);
}
