/* Which host files are secret or protected. Every path here is a normal host path. */
#pragma once

#include <stdbool.h>

#include "policy/policy.h"

enum file_class {
	FILE_ORDINARY = 0,
	FILE_SECRET = 1 << 0,    /* by a built-in pattern: ordinary after all if git tracks its content */
	FILE_DENIED = 1 << 1,    /* by --deny-file: secret whatever else holds */
	FILE_PROTECTED = 1 << 2, /* no write under --rw may create, change, replace or remove it */
	/* With FILE_SECRET on a directory: --allow-file or a mount may lift something below it. */
	FILE_PASSABLE = 1 << 3,
};

/*
 * Returns a set of enum file_class. It judges the text alone, parents included, so the file need not
 * exist. It makes no system call, since it runs for every new name that a guest looks up.
 */
unsigned policy_classify_file(const struct policy *policy, const char *path, bool is_directory);

/* Whether the layer keeps the text of such a file when it covers it, to merge with. */
bool policy_keeps_text(const struct policy *policy, const char *path);

/*
 * Whether the index of the repository around `path` holds, for that path, exactly the content of `fd`.
 * Slow: it asks the ukrun process. Any doubt gives false. Thread-safe; leaves the file position alone.
 */
bool policy_git_tracks(const struct policy *policy, const char *path, int fd);
