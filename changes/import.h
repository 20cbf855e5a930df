/* Carries a checkout's commits, refs, HEAD and staged files to the host, as data that we have written. */
#pragma once

#include "changes/journal.h"
#include "changes/objects.h"
#include "changes/refs.h"

#define AUTO_IMPORTS __attribute__((cleanup(imports_free)))

enum ref_outcome {
	REF_CREATED,
	REF_FORWARDED,
	REF_SET_ASIDE, /* under refs/ukrun/ */
};

struct ref_update {
	char *name;   /* in the sandbox */
	char *target; /* on the host */
	git_oid from, to;
	size_t commits;
	enum ref_outcome outcome;
	struct ref_update *next, *prev;
};

struct import {
	struct checkout *checkout;
	const char *obstacle; /* why all of it stays in the sandbox, or NULL */
	struct ref_update *updates;
	bool follows;         /* the host's HEAD will be where the sandbox's is */
	bool switches;        /* and that takes a new HEAD file */
	bool leaves_commits;  /* the old HEAD has some that the new one lacks */
	bool loses_index;     /* libgit2 cannot read one of the two, so the host's stays */
	struct head head;     /* the sandbox's */
	git_oid from, to;     /* the commits of the two HEADs */
	struct buffer staged; /* of git_index_entry: what the host's index gains, or with mode 0 loses */
	struct refs host, ours;
	struct objects objects;
	struct import *next;
};

/* Plans one for each checkout that the layer has changed and whose `.git` the paths, if any, include. */
int imports_plan(const struct review *review, struct checkout *checkouts, const struct strings *paths,
		 struct import **list);
void imports_free(struct import **list);

/* Adds the steps, and the edits that take the imported state out of the layer. */
int import_stage(struct import *import, struct journal *journal);

/* import_index.c. The first fills `staged`, and the second writes the host's index with that to `path`. */
int import_plan_index(struct import *import);
int import_write_index(const struct import *import, const struct shown *host_index, const char *path);
bool index_files_agree(const char *one, const char *other);

/* Whether the layer hides the very version of a file in the git directory that the host has now. */
bool import_is_based_on_host(const struct import *import, const char *name);
