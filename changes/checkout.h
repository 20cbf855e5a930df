/*
 * The work trees in a workspace: its own, its submodules' and any other that the host has there. Only the
 * host's files say where their git directories are.
 */
#pragma once

#include "changes/git.h"
#include "changes/shown.h"

struct checkout {
	char *work_tree;
	char *git_dir; /* has HEAD and the index */
	char *common;  /* has the objects and refs */
	bool is_new;   /* made in the sandbox, at the top of a workspace that had none */

	/* For checkout_index(). */
	git_index *indexes[2];
	bool tried[2];
	struct checkout *next;
};

enum side {
	SIDE_HOST,
	SIDE_SANDBOX,
};

/* Finds the workspace's own and, at any depth, the submodules that are checked out. */
int checkouts_find(const struct review *review, struct checkout **list);

/* The one whose work tree is `directory`, which it adds if the host has one there. Or NULL. */
struct checkout *checkouts_add(const struct review *review, struct checkout **list, const char *directory);
void checkouts_free(struct checkout *list);

/* The checkout keeps the result. NULL if libgit2 cannot read it; a missing index is an empty one. */
git_index *checkout_index(const struct review *review, struct checkout *checkout, enum side side);

/* Whether either side's index has the path. */
bool checkouts_track_name(const struct review *review, struct checkout *list, const char *path);

/* Whether the host's index has exactly this host file. */
bool checkouts_track_content(const struct review *review, struct checkout *list, const struct shown *file);
