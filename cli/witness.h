/*
 * A signal does not say whether it was sent to us or to our process group, yet only the second kind may reach
 * the command's children. The witness is an idle child in our group: what it got too was sent to the group.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct witness {
	pid_t pid; /* not above 0 if there is none, and then it has seen nothing */
	int socket;
};

/* Call it with all signals blocked. */
void witness_start(struct witness *witness);
bool witness_saw(const struct witness *witness, int signal);

/* Tells it to go. witness_reap() waits for that, so other work fits in between. */
void witness_dismiss(const struct witness *witness);
void witness_reap(struct witness *witness);
