/* The commit that the host had checked out when a guest last wrote a git index. `path` is the index's. */
#pragma once

#include "store/store.h"

int store_put_index_head(struct store *store, const char *path, const char *head);

/* Appends it, or returns -ENOENT. */
int store_get_index_head(struct store *store, const char *path, struct buffer *head);
