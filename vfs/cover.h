/* Recording which version of a host file the layer hides: that is how conflicts are found and merged. */
#pragma once

#include "vfs/node.h"

/*
 * The layer is about to put something else at the node's name. Returns 1 if the host has a file there, and
 * otherwise 0; unless `removing`, the answer may be a wrong 0, which saves a look at the host.
 */
int cover_host_file(struct node *node, bool removing);
