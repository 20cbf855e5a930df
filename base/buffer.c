#include "base/buffer.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"

void buffer_free(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){.limit = buffer->limit};
}

static int fail(struct buffer *buffer, int error)
{
	if (!buffer->error)
		buffer->error = error;
	return buffer->error;
}

int buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
	size_t limit = buffer->limit ? buffer->limit : BUFFER_DEFAULT_LIMIT;

	if (buffer->error || size > limit - buffer->size)
		return fail(buffer, -EFBIG);
	if (!buffer->data || buffer->size + size >= buffer->capacity) {
		size_t capacity = 2 * (buffer->size + size) + 64;
		char *grown = realloc(buffer->data, capacity);

		if (!grown)
			return fail(buffer, -ENOMEM);
		buffer->data = grown;
		buffer->capacity = capacity;
	}
	if (size)
		memcpy(buffer->data + buffer->size, bytes, size);
	buffer->size += size;
	buffer->data[buffer->size] = 0;
	return 0;
}

int buffer_append_string(struct buffer *buffer, const char *string)
{
	return buffer_append(buffer, string, strlen(string));
}

int buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list arguments;
	char *text;
	int size;

	va_start(arguments, format);
	size = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (size < 0)
		return fail(buffer, -ENOMEM);
	buffer_append(buffer, text, size);
	free(text);
	return buffer->error;
}

int buffer_read(struct buffer *buffer, int fd)
{
	char chunk[8192];
	ssize_t size;

	do {
		size = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof(chunk)));
		if (size < 0)
			return fail(buffer, last_error());
	} while (buffer_append(buffer, chunk, size) == 0 && size > 0);
	return buffer->error;
}

int buffer_read_file(struct buffer *buffer, int dirfd, const char *path)
{
	AUTO_CLOSE int fd = or_errno(openat(dirfd, path, O_RDONLY | O_CLOEXEC | O_NOCTTY));

	return fd < 0 ? fail(buffer, fd) : buffer_read(buffer, fd);
}

int buffer_write(const struct buffer *buffer, int fd)
{
	if (buffer->error)
		return buffer->error;
	for (size_t at = 0; at < buffer->size;) {
		ssize_t written = TEMP_FAILURE_RETRY(write(fd, buffer->data + at, buffer->size - at));

		if (written < 0)
			return last_error();
		at += written;
	}
	return 0;
}
