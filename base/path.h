/* Text operations on normal paths: absolute, with no ".", "..", doubled or final slash. */
#pragma once

#include <string.h>

/* What is left of `path` below `directory`: "" for the directory itself, NULL for a path outside it. */
static inline const char *path_below(const char *path, const char *directory)
{
	size_t length = directory[1] ? strlen(directory) : 0;

	if (strncmp(path, directory, length) != 0)
		return NULL;
	if (path[length] == '/')
		return path + length + 1;
	return path[length] ? NULL : path + length;
}

/* How long the directory is that holds the first `length` bytes of `path`: 1 for the root, and 0 above it. */
static inline size_t path_parent_length(const char *path, size_t length)
{
	if (length == 1)
		return 0;
	while (--length && path[length] != '/')
		;
	return length ?: 1;
}
