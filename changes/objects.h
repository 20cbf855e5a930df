/*
 * The git objects of a checkout: the host's, and beside them the layer's, which libgit2 sees through a
 * directory of links that holds nothing else. Each object's hash is checked as it is read.
 */
#pragma once

#include "changes/checkout.h"

/* Set the first two, and leave the rest 0. The first use opens it. */
struct objects {
	const struct review *review;
	const struct checkout *checkout;
	git_odb *host, *both;
	git_repository *repository;
	char *links;
	struct strings directories, files; /* the layer's, relative to objects/ */
	struct object_id *wanted;
};

struct distance {
	size_t ahead;
	bool behind;
};

int objects_open(struct objects *objects);
void objects_close(struct objects *objects);

/* The rest need it open. -EBADMSG: an object is missing or damaged. */
bool objects_on_host(const struct objects *objects, const git_oid *id);

/* Adds an object of that type, and all that it leads to, to those that the host lacks and will get. */
int objects_want(struct objects *objects, const git_oid *id, git_object_t type);

/* The commits that `tip` has and `base` lacks, and whether `base` has any that `tip` lacks. It may be zero.
 */
struct distance objects_measure(const struct objects *objects, const git_oid *tip, const git_oid *base);

/* Packs the wanted objects into `directory`. Stores the pack's name without a suffix, or NULL for none. */
int objects_pack(const struct objects *objects, const char *directory, char **name);

/* Whether the host will have no need of one of `files`. */
bool objects_supersede(const struct objects *objects, const char *file);
