/* Reads HTTP/1 messages with llhttp, one at a time, and keeps each head whole. */
#pragma once

#include <llhttp.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/buffer.h"

enum {
	HEAD_MAX = 128 << 10
};

struct reader;

/* They return 0 or an error, which ends the reading. `body` and `end` may be NULL. */
struct reader_hooks {
	int (*head)(struct reader *reader);
	int (*body)(struct reader *reader, const char *bytes, size_t size);
	int (*end)(struct reader *reader); /* the fields are now the trailers */
};

struct reader {
	llhttp_t parser;
	const struct reader_hooks *hooks;
	void *owner;
	struct buffer start;  /* a request's target, or a response's reason */
	struct buffer fields; /* each name and each value with a zero byte after it */
	enum {
		READER_IDLE,
		READER_IN_HEAD,
		READER_IN_BODY
	} state;
	bool has_no_body; /* for `head` to set, whatever the fields say */
	bool irregular;   /* the head has a folded line, or a CR or LF on its own */
	char last;        /* byte of the head */
	int error;
};

struct field {
	const char *name, *value;
};

void reader_start(struct reader *reader, llhttp_type_t type, const struct reader_hooks *hooks, void *owner);
void reader_free(struct reader *reader);

/*
 * Takes at most one line of a head, and nothing past the end of a message. Returns how much that was, a
 * hook's error, or -EBADMSG.
 */
ssize_t reader_take(struct reader *reader, const char *bytes, size_t size);

/* At the end of the input, which ends a response that has no length. -EBADMSG if one was cut short. */
int reader_finish(struct reader *reader);

/* Steps through the fields, from a zeroed `field`. */
bool reader_next(const struct reader *reader, struct field *field);

/* Returns how many fields have that name, and stores the last one's value. */
size_t reader_find(const struct reader *reader, const char *name, const char **value);

bool reader_is_chunked(const struct reader *reader);

/* The HOST[:PORT] of a request's target, if it is not a mere path. Returns the size, or 0. */
size_t reader_target_host(const struct reader *reader, const char **host);
