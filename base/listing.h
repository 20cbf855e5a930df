/* Reading a host directory. NULL stands for one that could not be opened, and lists nothing. */
#pragma once

#include <dirent.h>
#include <string.h>

#include "base/cleanup.h"

#define AUTO_LISTING __attribute__((cleanup(listing_close)))

static inline void listing_close(DIR **listing)
{
	if (*listing)
		closedir(*listing);
}

/* Owns `fd` whether or not it succeeds. `fd` may be an error. */
static inline DIR *listing_adopt(int fd)
{
	DIR *listing = fd < 0 ? NULL : fdopendir(fd);

	if (!listing)
		cleanup_close(&fd);
	return listing;
}

/* Skips "." and "..". After the last entry, errno is 0 unless reading failed. */
static inline const struct dirent *listing_next(DIR *listing)
{
	const struct dirent *entry = NULL;

	errno = 0;
	while (listing && (entry = readdir(listing)) &&
	       (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..")))
		errno = 0;
	return entry;
}
