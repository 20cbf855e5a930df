/*
 * The host is live, so what the layer has in a host file's place goes stale. docs/ukctl.md has the rules.
 *
 * No step looks at more than a guest has just used. A lookup repairs the entry that it finds (stale.c), and
 * the end of a run drops the needless copies among the names that this run changed or found overtaken
 * (stale_settle.c).
 */
#pragma once

#include "vfs/node.h"

/* Call it when a lookup has checked the node's host side. After a repair it asks for a restart. */
int stale_review(struct node *node);

/* A guest opens or runs the file. Warns, once, if it hides a newer one of the host's. */
void stale_warn(const struct node *node);

/* The node's file is about to change, or with `renamed` what its name leads to. Its parent has an inode. */
int stale_note(const struct node *node, bool renamed);

/* The host's file has changed since this copy was made, perhaps into the same. The end of the run checks. */
void stale_note_overtaken(const struct node *node);

/* The supervisor calls this once other runs can see that it is live, and before any guest starts. */
void stale_join(void);

/* When no guest is left: drops needless copies, and returns whether the run has changed the workspace. */
bool stale_settle(void);
