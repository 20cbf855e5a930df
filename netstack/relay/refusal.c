#include "netstack/relay/refusal.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"

int refusal_write(struct output *output, enum verdict verdict, const char *what)
{
	AUTO_BUFFER struct buffer body = {0};

	buffer_append_string(&body, "ukrun: denied: ");
	text_append_printable(&body, what, strlen(what));
	if (buffer_printf(&body, ": %s\n", verdict_text(verdict)))
		return body.error;
	buffer_printf(&output->to_guest,
		      "HTTP/1.1 %s\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: %zu\r\n"
		      "Connection: close\r\n\r\n%s",
		      verdict == VERDICT_MALFORMED ? "400 Bad Request" : "403 Forbidden", body.size,
		      body.data);
	return -EPERM;
}
