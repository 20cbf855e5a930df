/*
 * A byte string that grows up to a limit. The first failure sticks and later appends do nothing, so a
 * caller builds the whole text and checks `error` once.
 */
#pragma once

#include <stddef.h>

#define BUFFER_DEFAULT_LIMIT ((size_t)64 << 20)
#define AUTO_BUFFER __attribute__((cleanup(buffer_free)))

struct buffer {
	char *data; /* NULL before the first append; after it, data[size] is 0 */
	size_t size;
	size_t capacity;
	size_t limit; /* 0 stands for BUFFER_DEFAULT_LIMIT */
	int error;    /* 0, -ENOMEM, -EFBIG past the limit, or a read's error */
};

void buffer_free(struct buffer *buffer);

/* These return buffer->error. */
int buffer_append(struct buffer *buffer, const void *bytes, size_t size);
int buffer_append_string(struct buffer *buffer, const char *string);
int buffer_printf(struct buffer *buffer, const char *format, ...) __attribute__((format(printf, 2, 3)));
int buffer_read(struct buffer *buffer, int fd); /* appends up to the end of the file */
int buffer_read_file(struct buffer *buffer, int dirfd, const char *path);

/* Writes all of the buffer, or returns why not. */
int buffer_write(const struct buffer *buffer, int fd);
