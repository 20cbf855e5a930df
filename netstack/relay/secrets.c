#include "netstack/relay/secrets.h"

#include <string.h>
#include <utlist.h>

#include "base/cleanup.h"
#include "base/message.h"
#include "netstack/relay/base64.h"
#include "policy/network_secrets.h"

struct secret {
	struct destination where;
	char *value, *placeholder;
	struct secret *next;
};

static struct secret *secrets;

void secrets_add(const struct network_rule *rule, const char *value)
{
	struct secret *secret = must_allocate(malloc(sizeof(*secret)));

	invariant(rule->option == NETWORK_SECRET && *value);
	*secret = (struct secret){.where = rule->secret.where,
				  .value = string_copy(value),
				  .placeholder = secret_placeholder(rule->secret.variable, strlen(value))};
	LL_PREPEND(secrets, secret);
}

int secrets_guard(const struct peer *peer, struct scrubber *scrubber)
{
	const struct secret *secret;

	LL_FOREACH(secrets, secret)
		if (destination_has(&secret->where, peer) && strlen(secret->value) >= SECRET_RECOGNISABLE &&
		    scrubber_add(scrubber, secret->value, secret->placeholder, true))
			return -ENOMEM;
	return 0;
}

/* The first placeholder in the text, and whose it is. */
static const char *find_first(const struct peer *peer, const char *text, size_t size,
			      const struct secret **owner)
{
	const struct secret *secret;
	const char *first = NULL;

	LL_FOREACH(secrets, secret) {
		const char *at =
			destination_has(&secret->where, peer)
				? memmem(text, size, secret->placeholder, strlen(secret->placeholder))
				: NULL;

		if (at && (!first || at < first)) {
			first = at;
			*owner = secret;
		}
	}
	return first;
}

static int substitute(const struct peer *peer, const char *text, size_t size, struct buffer *out)
{
	const char *end = text + size, *at;
	const struct secret *secret;
	bool any = false;

	for (; (at = find_first(peer, text, end - text, &secret)); text = at + strlen(secret->placeholder)) {
		buffer_append(out, text, at - text);
		buffer_append_string(out, secret->value);
		any = true;
	}
	return buffer_append(out, text, end - text) ? out->error : any;
}

/* Appends nothing unless it returns 1. */
static int reveal_basic(const struct peer *peer, const char *encoded, struct buffer *out,
			struct scrubber *scrubber)
{
	AUTO_BUFFER struct buffer plain = {0}, real = {0}, recoded = {0};
	int result = base64_append_decoded(&plain, encoded);

	if (result)
		return result == -EINVAL ? 0 : result;
	result = substitute(peer, plain.data, plain.size, &real);
	if (result <= 0)
		return result;
	if (base64_append(&recoded, real.data, real.size))
		return -ENOMEM;
	/* The scrubber swaps texts of equal length, so it could not hide the echo of a loose encoding. */
	if (recoded.size != strlen(encoded))
		return 0;
	if (scrubber_add(scrubber, recoded.data, encoded, false))
		return -ENOMEM;
	return buffer_printf(out, "Basic %s", recoded.data) ? out->error : 1;
}

int secrets_reveal(const struct peer *peer, const struct field *field, struct buffer *out,
		   struct scrubber *scrubber)
{
	const char *value = field->value;
	int result = 0;

	if (strcasecmp(field->name, "Authorization") == 0 &&
	    strncasecmp(value, "Basic ", strlen("Basic ")) == 0)
		result = reveal_basic(peer, value + strlen("Basic") + strspn(value + strlen("Basic"), " \t"),
				      out, scrubber);
	return result ? result : substitute(peer, value, strlen(value), out);
}
