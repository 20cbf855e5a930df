/* What the parts of the system call fuzzer share. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
	DESCRIPTORS_USED = 24
};

struct choices {
	const int64_t *values;
	size_t count;
};

/* How to make a call's arguments: a letter of call_arguments.c for each, where 1 and 2 take from `choices`.
 */
struct recipe {
	int number;
	const char *letters;
	struct choices choices[2];
};

/* Fills `recipes` with one for each call that the supervisor answers, and returns how many there are. */
size_t recipes_list(struct recipe *recipes, size_t capacity);

/* Each thread calls this first. */
void arguments_start(void);

/* What they point to lasts until the thread's next call. */
void arguments_make(const struct recipe *recipe, uint64_t arguments[6]);

/* Lets later calls use what this one returned. */
void arguments_learn(int number, long result);
