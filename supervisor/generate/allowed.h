/* The host calls that each process of ours may make, once it has started. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Allows a call if `(argument & mask) == value`. A call may have several entries. */
struct allowed {
	int number;
	unsigned argument;
	uint32_t mask, value;
};

struct allow_list {
	const char *name;
	const struct allowed *calls;
	size_t count;
};

/* Ends with an entry that has no name. */
extern const struct allow_list allow_lists[];
