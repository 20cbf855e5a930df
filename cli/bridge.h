/*
 * An inherited socket could be pointed at another address, or bring in descriptors. So the command gets one
 * end of a socket pair in its place, and a bridge copies the bytes.
 */
#pragma once

#include "cli/flow.h"

struct bridge {
	ino_t inode;
	int outside;           /* our copy of the inherited socket; -1 once the command is done with it */
	int inside, guest_end; /* the pair */
	struct flow in, out;   /* to and from the command */
	bool reads, writes;    /* the directions that are still open */
};

/* -ENOTCONN for a socket with no peer. Free the bridge either way. */
int bridge_open(struct bridge *bridge, int socket, ino_t inode);
void bridge_free(struct bridge *bridge);

/* Call once, after setting `reads` if the command is to get input. */
void bridge_start(struct bridge *bridge);

void bridge_watch(const struct bridge *bridge, struct pollfd watch[2]);
void bridge_serve(struct bridge *bridge);

/* Once the command has ended: returns whether all that it wrote has been passed on. */
bool bridge_finish(struct bridge *bridge);
