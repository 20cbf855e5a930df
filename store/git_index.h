/* The commit that the host had checked out when a guest last wrote a git index. `path` is the index's. */
#pragma once

#include "store/store.h"

int store_put_index_head(struct store *store, const char *path, const char *head);

/* 1 if another commit than `head` is recorded, and otherwise 0. */
int store_index_head_differs(struct store *store, const char *path, const char *head);
