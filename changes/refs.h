/* Reads one side's refs from git's files. libgit2 could read only the host's. */
#pragma once

#include "changes/checkout.h"

struct refs {
	const struct review *review;
	struct shown common, git_dir;
	struct buffer packed_text;
	struct packed_ref *packed;
	bool packed_in_layer;
};

/* What a file such as HEAD says: a branch's full name, or else an object. */
struct head {
	char *branch;
	git_oid id;
};

/* Free it whether or not this fails. */
int refs_open(struct refs *refs, const struct review *review, const struct checkout *checkout,
	      enum side side);
void refs_free(struct refs *refs);

/* A missing or symbolic ref has a zero id. -EBADMSG: the file is not one that we understand. */
int refs_lookup(const struct refs *refs, const char *name, git_oid *id);
int refs_read_head(const struct review *review, const struct shown *directory, const char *name,
		   struct head *head);

/* Whether a new ref of that name would clash with one that is a parent or child of it. */
bool refs_block(const struct refs *refs, const char *name);

/* Adds the valid names of the refs that the layer has written, in order. */
int refs_list_layer(const struct refs *refs, struct strings *names);
