/*
 * Secret and protected files. Both are judged by host path: for a file of the layer, by the one that it came
 * from and the one that it hides. So no rename, link or copy-up, in any run, changes the answer.
 *
 * Each check returns 0 or -EACCES, or asks for a restart while git is asked.
 */
#pragma once

#include "vfs/node.h"

/* Before a file is opened, followed, copied up, moved, linked or removed. */
int secrecy_check(struct node *node);

/* Before a walk takes `child`, which need not exist, from its parent. */
int secrecy_check_step(struct node *child);

/* Before the host's own file is made, changed or removed. `is_directory` tells of what is to be there. */
int secrecy_check_write(struct node *node, bool is_directory);

bool secrecy_has_secret_name(struct node *node);

/* Whether git vouches for a secret name's present content. Valid after secrecy_check(). */
bool secrecy_is_tracked(const struct node *node);

/* -EXDEV if moving a host directory would move a secret or protected file, or make one. */
int secrecy_check_move(struct node *directory, const struct node *to);
