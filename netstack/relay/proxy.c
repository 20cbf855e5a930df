#include "netstack/relay/proxy.h"

#include <event2/http.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/message.h"
#include "netstack/relay/base64.h"
#include "netstack/relay/control.h"
#include "policy/destination_address.h"

enum {
	DEFAULT_PORT = 80,
	REPLY_MAX = 16384,
};

static struct peer proxy; /* port 0 if there is none */
static struct buffer authorization;
static struct destination *exceptions;
static size_t exception_count;

static const char *variable(const char *lower, const char *upper)
{
	const char *value = getenv(lower);

	if (!value || !*value)
		value = getenv(upper);
	return value ? value : "";
}

/* As with curl, a name stands for those below it too. Other programs skip what they cannot read; so do we. */
static void add_exception(const char *text)
{
	struct destination exception;

	if (destination_parse(&exception, text + (*text == '.')))
		return;
	exceptions = must_allocate(reallocarray(exceptions, exception_count + 2, sizeof(exception)));
	exceptions[exception_count++] = exception;
	if (exception.kind == DESTINATION_NAME) {
		exception.kind = DESTINATION_DOMAIN;
		exceptions[exception_count++] = exception;
	}
}

static void set_credentials(const char *text, size_t length)
{
	AUTO_FREE char *encoded =
		string_format("%.*s%s", (int)length, text, memchr(text, ':', length) ? "" : ":");
	size_t size;
	AUTO_FREE char *plain = must_allocate(evhttp_uridecode(encoded, false, &size));

	buffer_append_string(&authorization, "Proxy-Authorization: Basic ");
	base64_append(&authorization, plain, size);
	if (buffer_append_string(&authorization, "\r\n"))
		must_allocate(NULL);
}

int proxy_configure(void)
{
	AUTO_STRINGS struct strings listed = strings_split(variable("no_proxy", "NO_PROXY"), ", \t\r\n");
	const char *url = variable("https_proxy", "HTTPS_PROXY");
	const char *start = strncasecmp(url, "http://", strlen("http://")) ? url : url + strlen("http://");
	const char *user_end = strrchr(start, '@');
	const char *host = user_end ? user_end + 1 : start;

	if (!*url)
		return 0;
	/* The URL may hold a password, so it is not repeated. */
	if (strstr(start, "://") || !peer_parse(&proxy, host, strcspn(host, "/ \r\n"))) {
		message("https_proxy is not of the form http://[USER:PASSWORD@]HOST[:PORT]; correct it, or "
			"unset it for ukrun");
		return -EINVAL;
	}
	if (!proxy.port)
		proxy.port = DEFAULT_PORT;
	if (user_end)
		set_credentials(start, user_end - start);
	for (size_t i = 0; i < listed.count; i++)
		add_exception(listed.items[i]);
	return 0;
}

const struct peer *proxy_for(const struct peer *peer)
{
	if (!proxy.port || (!*peer->name && address_is_loopback(&peer->address)))
		return NULL;
	for (size_t i = 0; i < exception_count; i++)
		if (destination_has(&exceptions[i], peer) ||
		    (exceptions[i].kind == DESTINATION_ANY && !exceptions[i].host.port))
			return NULL;
	return &proxy;
}

int proxy_send_request(int fd, const struct peer *peer)
{
	AUTO_BUFFER struct buffer request = {0};
	char target[PEER_TEXT_SIZE];

	peer_format(peer, target);
	buffer_printf(&request, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s\r\n", target, target,
		      authorization.size ? authorization.data : "");
	/* A new socket has room for this much. */
	return buffer_write(&request, fd) ? -ECONNREFUSED : 0;
}

static int judge_reply(const char *reply, const struct peer *peer)
{
	char target[PEER_TEXT_SIZE];
	unsigned status = 0;

	if (sscanf(reply, "HTTP/1.%*1[01] %3u", &status) == 1 && status / 100 == 2)
		return 0;
	control_warn(
		"the proxy in https_proxy answered %u for %s; check its credentials and rules, or list the "
		"host in no_proxy",
		status, peer_format(peer, target));
	return -ECONNREFUSED;
}

/* A server that speaks first may have its greeting right behind the reply. */
int proxy_read_reply(int fd, const struct peer *peer, struct buffer *reply)
{
	reply->limit = REPLY_MAX;
	for (;;) {
		char line[256];
		ssize_t size = recv(fd, line, sizeof(line), MSG_PEEK);
		const char *end = size > 0 ? memchr(line, '\n', size) : NULL;

		if (size < 0 && errno == EAGAIN)
			return -EAGAIN;
		if (size > 0)
			size = recv(fd, line, end ? end + 1 - line : size, 0);
		if (size <= 0 || buffer_append(reply, line, size))
			return -ECONNREFUSED;
		if (end && (strstr(reply->data, "\n\r\n") || strstr(reply->data, "\n\n")))
			return judge_reply(reply->data, peer);
	}
}
