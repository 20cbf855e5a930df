#include "netstack/relay/exchange.h"

#include <string.h>

#include "base/cleanup.h"
#include "netstack/relay/frames.h"
#include "netstack/relay/request.h"
#include "netstack/relay/secrets.h"

struct exchange {
	const struct route *route;
	bool is_verified;
	struct reader request, response;
	struct scrubber scrubber;
	struct output *output; /* during a call */
	struct buffer waiting; /* what the guest sent ahead */
	size_t waiting_taken;
	bool sending;  /* a request's head has gone out, and not yet its end */
	bool awaiting; /* a request's head has gone out, and its response has not ended */
	bool asked_head, asked_websocket;
	bool is_websocket;
	struct frames frames;
};

static int append_body(struct buffer *out, const struct reader *reader, const char *bytes, size_t size)
{
	if (!size || !reader_is_chunked(reader))
		return buffer_append(out, bytes, size);
	buffer_printf(out, "%zx\r\n", size);
	buffer_append(out, bytes, size);
	return buffer_append_string(out, "\r\n");
}

static int on_request_head(struct reader *head)
{
	struct exchange *exchange = head->owner;
	struct request request = {exchange->route, head, exchange->is_verified ? &exchange->scrubber : NULL,
				  false};
	int err;

	scrubber_forget(&exchange->scrubber);
	err = request_forward(&request, exchange->output);
	exchange->sending = exchange->awaiting = !err;
	exchange->asked_head = head->parser.method == HTTP_HEAD;
	exchange->asked_websocket = request.is_websocket;
	return err;
}

static int on_request_body(struct reader *request, const char *bytes, size_t size)
{
	return append_body(&((struct exchange *)request->owner)->output->to_host, request, bytes, size);
}

/* Trailers come after we have judged the request, and some servers merge them into its head. */
static int on_request_end(struct reader *request)
{
	struct exchange *exchange = request->owner;

	exchange->sending = false;
	return reader_is_chunked(request) ? buffer_append_string(&exchange->output->to_host, "0\r\n\r\n") : 0;
}

/* Ends the head or the trailers that began at `start` of the guest's output. */
static int append_fields(struct exchange *exchange, size_t start)
{
	struct buffer *out = &exchange->output->to_guest;

	for (struct field field = {0}; reader_next(&exchange->response, &field);)
		buffer_printf(out, "%s: %s\r\n", field.name, field.value);
	if (buffer_append_string(out, "\r\n"))
		return out->error;
	scrubber_clean(&exchange->scrubber, out->data + start, out->size - start);
	return 0;
}

static int on_response_head(struct reader *response)
{
	struct exchange *exchange = response->owner;
	struct buffer *out = &exchange->output->to_guest;
	size_t start = out->size;
	unsigned status = response->parser.status_code;

	if (status == HTTP_STATUS_SWITCHING_PROTOCOLS && (!exchange->asked_websocket || exchange->sending))
		return -EPROTO;
	response->has_no_body = (exchange->awaiting && exchange->asked_head) || status < HTTP_STATUS_OK ||
				status == HTTP_STATUS_NO_CONTENT || status == HTTP_STATUS_NOT_MODIFIED;
	buffer_printf(out, "HTTP/%d.%d %03u %s\r\n", response->parser.http_major, response->parser.http_minor,
		      status, response->start.data);
	return append_fields(exchange, start);
}

static int on_response_body(struct reader *response, const char *bytes, size_t size)
{
	struct exchange *exchange = response->owner;
	AUTO_BUFFER struct buffer clean = {0};

	if (!reader_is_chunked(response))
		return scrubber_pass(&exchange->scrubber, bytes, size, &exchange->output->to_guest);
	if (scrubber_pass(&exchange->scrubber, bytes, size, &clean))
		return clean.error;
	return append_body(&exchange->output->to_guest, response, clean.data, clean.size);
}

static int on_response_end(struct reader *response)
{
	struct exchange *exchange = response->owner;
	struct buffer *out = &exchange->output->to_guest;
	AUTO_BUFFER struct buffer rest = {0};

	exchange->is_websocket = response->parser.status_code == HTTP_STATUS_SWITCHING_PROTOCOLS;
	if (response->parser.status_code >= HTTP_STATUS_OK || exchange->is_websocket)
		exchange->awaiting = false;
	if (scrubber_flush(&exchange->scrubber, &rest) || append_body(out, response, rest.data, rest.size))
		return -ENOMEM;
	if (!reader_is_chunked(response))
		return 0;
	buffer_append_string(out, "0\r\n");
	return append_fields(exchange, out->size);
}

struct exchange *exchange_new(const struct route *route, bool is_verified)
{
	static const struct reader_hooks request_hooks = {on_request_head, on_request_body, on_request_end};
	static const struct reader_hooks response_hooks = {on_response_head, on_response_body,
							   on_response_end};
	struct exchange *exchange = calloc(1, sizeof(*exchange));

	if (!exchange)
		return NULL;
	exchange->route = route;
	exchange->is_verified = is_verified;
	reader_start(&exchange->request, HTTP_REQUEST, &request_hooks, exchange);
	reader_start(&exchange->response, HTTP_RESPONSE, &response_hooks, exchange);
	if (secrets_guard(&route->peer, &exchange->scrubber) == 0)
		return exchange;
	exchange_free(exchange);
	return NULL;
}

void exchange_free(struct exchange *exchange)
{
	if (!exchange)
		return;
	reader_free(&exchange->request);
	reader_free(&exchange->response);
	scrubber_free(&exchange->scrubber);
	buffer_free(&exchange->waiting);
	free(exchange);
}

bool exchange_is_busy(const struct exchange *exchange)
{
	return exchange->waiting.size;
}

/* Returns how many bytes could go on for now. */
static ssize_t take_requests(struct exchange *exchange, const char *bytes, size_t size)
{
	size_t at = 0;

	if (exchange->is_websocket)
		return buffer_append(&exchange->output->to_host, bytes, size) ? -ENOMEM : (ssize_t)size;
	while (at < size && (exchange->sending || !exchange->awaiting)) {
		ssize_t taken = reader_take(&exchange->request, bytes + at, size - at);

		if (taken == -EBADMSG && exchange->response.state == READER_IDLE)
			return request_refuse_malformed(exchange->route, exchange->output);
		if (taken < 0)
			return taken;
		at += taken;
	}
	return (ssize_t)at;
}

int exchange_from_guest(struct exchange *exchange, const char *bytes, size_t size, struct output *output)
{
	ssize_t taken;

	exchange->output = output;
	taken = take_requests(exchange, bytes, size);
	if (taken < 0 || (size_t)taken == size)
		return taken < 0 ? (int)taken : 0;
	return buffer_append(&exchange->waiting, bytes + taken, size - taken);
}

static int resume_requests(struct exchange *exchange)
{
	struct buffer *waiting = &exchange->waiting;
	ssize_t taken;

	if (!waiting->size)
		return 0;
	taken = take_requests(exchange, waiting->data + exchange->waiting_taken,
			      waiting->size - exchange->waiting_taken);
	if (taken < 0)
		return (int)taken;
	exchange->waiting_taken += taken;
	if (exchange->waiting_taken == waiting->size) {
		buffer_free(waiting);
		exchange->waiting_taken = 0;
	}
	return 0;
}

int exchange_from_host(struct exchange *exchange, const char *bytes, size_t size, struct output *output)
{
	int err = 0;

	exchange->output = output;
	while (size && !exchange->is_websocket) {
		ssize_t taken = reader_take(&exchange->response, bytes, size);

		if (taken < 0)
			return (int)taken;
		bytes += taken;
		size -= taken;
	}
	if (size)
		err = frames_pass(&exchange->frames, &exchange->scrubber, bytes, size, &output->to_guest);
	return err ? err : resume_requests(exchange);
}

/* Of a response that was cut short, what the scrubber holds is dropped: it may be a part of a secret. */
int exchange_host_ended(struct exchange *exchange, struct output *output)
{
	exchange->output = output;
	if (!exchange->is_websocket)
		reader_finish(&exchange->response);
	return -EPERM;
}
