/* Finding an entry by its path, and dropping entries so that the host's files show again. */
#pragma once

#include "store/store.h"

/*
 * Looks up a normal path from a tree's root, and returns an enum store_entry. Below a whiteout, or a node
 * that is no directory, there is STORE_NO_ENTRY.
 */
int store_find(struct store *store, int64_t root, const char *path, struct store_node *node);

/* Drops an entry, if there is one, and whatever only it leads to. The covered versions stay. */
int store_forget(struct store *store, int64_t parent, const char *name);

/* Whether a directory of the layer merges the host's at or below `path`: 1 or 0. Reads the whole table. */
int store_merges_below(struct store *store, const char *path);
