/* What has gone stale in a git directory. A node here has a parent that merges a host directory. */
#pragma once

#include "vfs/node.h"

enum repair {
	REPAIR_NOTHING,
	REPAIR_SHOW_HOST,    /* drop the entry */
	REPAIR_MERGE,        /* give the directory the host's as its origin */
	REPAIR_PARK_INDEX,   /* git_park_index() */
	REPAIR_UNPARK_INDEX, /* git_unpark_index() */
};

/* Whether a host directory is a git directory, or lies in one. */
bool git_holds(const char *directory);
bool git_is_index(const struct node *node);

enum repair git_review(const struct node *node);

/* These need operation_will_write(). The first is for when a guest replaces the index. */
int git_note_index(const struct node *index);
int git_park_index(struct node *index);
int git_unpark_index(struct node *index);
