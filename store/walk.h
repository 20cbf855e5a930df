/* The queries with which ukctl compares a layer with the host. The rules of store/store.h hold. */
#pragma once

#include "store/store.h"

/* Visits each entry of a directory, until `visit` returns other than 0. A whiteout has id and mode 0. */
int store_each_entry(struct store *store, int64_t parent,
		     int (*visit)(const struct store_listed *entry, void *data), void *data);

/* Visits the directories whose origin is not where their parent's origin would put them. */
int store_each_move(struct store *store, void (*visit)(int64_t id, const char *origin, void *data),
		    void *data);

/* 1 or 0. `text` may be NULL, and its data stays NULL if the content was not kept. */
int store_get_covered(struct store *store, const char *path, struct store_version *version,
		      struct buffer *text);

/* The same for a file whose text was kept, without reading that. */
int store_get_mergeable(struct store *store, const char *path, struct store_version *version);

/* Visits the covered files below a directory whose text was kept. It must not change the store. */
int store_each_text(struct store *store, const char *directory,
		    void (*visit)(const char *path, const struct store_version *version, void *data),
		    void *data);

/* Forgets that the layer hides a host file, and if `below` all that it hides under that path. */
int store_uncover(struct store *store, const char *path, bool below);
