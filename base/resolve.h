/* Making normal paths. These allocate as base/strings.h does, and the caller frees the result. */
#pragma once

#include <stdbool.h>

/* `name` itself if it is absolute. */
char *path_join(const char *directory, const char *name);

/* The parent of a normal path; "/" is its own. */
char *path_parent(const char *path);

/* Returns the text of the symlink at a normal path, for the caller to free, or NULL if there is none. */
typedef char *link_reader(const char *path, void *data);
char *read_host_link(const char *path, void *unused);

/*
 * Makes an absolute path normal, following the symlinks that `read_link` tells of. Unlike realpath(3) it
 * serves paths that do not exist yet, and trees that exist only as a plan. A link in a loop stays as it is.
 */
char *path_resolve(const char *path, link_reader *read_link, void *data);
char *path_resolve_on_host(const char *path);

bool path_exists(const char *directory, const char *name);
bool path_is_directory(const char *path);

/* Shells leave the tilde alone in --ro=~/data and in data:~/data, and no shell reads a policy file. */
static inline bool path_starts_at_home(const char *typed)
{
	return typed[0] == '~' && (typed[1] == '/' || !typed[1]);
}
