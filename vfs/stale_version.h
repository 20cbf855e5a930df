/* The versions of one file: the host's, the one that the layer covered, and the layer's copy. */
#pragma once

#include "vfs/host.h"

#define AUTO_VERSIONS __attribute__((cleanup(versions_free)))

struct versions {
	struct host_path path;
	struct attributes host; /* with a mode of 0 if it has none */
	bool is_covered;
	struct store_version covered;
	struct buffer covered_text; /* its data is NULL if it was not kept */
};

/* Looks at a name in a host directory. -ENOENT: this run cannot reach it. */
int versions_look(struct versions *versions, struct mount *source, const char *directory, const char *name);

/* Reads what the layer has recorded about it too. */
int versions_recall(struct versions *versions);
void versions_free(struct versions *versions);

/* Whether the host has changed, made or removed the file since the layer hid it. */
bool versions_host_changed(const struct versions *versions);

/* Comparisons of content and mode. Any doubt gives false. */
bool versions_copy_is_hosts(const struct versions *versions, const struct store_node *copy);
bool versions_copy_is_covered(const struct versions *versions, const struct store_node *copy);
bool versions_host_is_covered(const struct versions *versions);
