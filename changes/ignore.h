/* Git's ignore rules, from text that the caller has read: libgit2 would read the host's files instead. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "changes/git.h"

enum {
	IGNORE_FILE_MAX = 1 << 20
};

/* The rules in force in one directory. */
struct ignore_rules;

/* Owns all rules that were added through it. It starts as zeroes. */
struct ignorer {
	struct ignore_rules *newest;
	const struct ignore_rules *loaded;
	git_repository *matcher;
};

void ignorer_free(struct ignorer *ignorer);

/* The rules of the user's global ignore file. */
const struct ignore_rules *ignore_add_global(struct ignorer *ignorer);

/* `above`, which may be NULL, overridden by an ignore file of `directory`. Paths are relative to the top. */
const struct ignore_rules *ignore_add(struct ignorer *ignorer, const struct ignore_rules *above,
				      const char *directory, const struct buffer *text);

bool ignore_matches(struct ignorer *ignorer, const struct ignore_rules *rules, const char *path,
		    bool is_directory);
