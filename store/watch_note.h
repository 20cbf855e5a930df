/* The value of a NOTE_WATCH: for each host file, its store_version and then its path with a final zero. */
#pragma once

#include <string.h>

#include "store/store.h"

static inline void watch_note_append(struct buffer *note, const char *path,
				     const struct store_version *version)
{
	buffer_append(note, version, sizeof(*version));
	buffer_append(note, path, strlen(path) + 1);
}

/* Takes the first file off what is left of a note. Returns its path, or NULL at the end. */
static inline const char *watch_note_next(const char **rest, size_t *size, struct store_version *version)
{
	const char *path = *size > sizeof(*version) ? *rest + sizeof(*version) : NULL;
	const char *end = path ? memchr(path, 0, *size - sizeof(*version)) : NULL;

	if (!end)
		return NULL;
	memcpy(version, *rest, sizeof(*version));
	*size -= end + 1 - *rest;
	*rest = end + 1;
	return path;
}
