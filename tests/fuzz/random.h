/* Numbers that depend on the seed alone, so that a failure repeats. */
#pragma once

#include <stdint.h>

#include "base/cleanup.h"

extern _Thread_local uint64_t random_state;

/* SplitMix64. */
static inline uint64_t random_word(void)
{
	uint64_t word = random_state += 0x9e3779b97f4a7c15;

	word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
	word = (word ^ word >> 27) * 0x94d049bb133111eb;
	return word ^ word >> 31;
}

static inline uint64_t below(uint64_t limit)
{
	return limit ? random_word() % limit : 0;
}

#define ONE_IN(count) (below(count) == 0)
#define ANY_OF(array) ((array)[below(ARRAY_SIZE(array))])
#define ANY(...) ANY_OF(((const int64_t[]){__VA_ARGS__}))

/* Beside a power of two or its negative, where checks of sizes and signs go wrong. */
static inline uint64_t edge_number(void)
{
	uint64_t number = (UINT64_C(1) << ANY(0, 7, 8, 12, 15, 16, 31, 32, 47, 63)) + below(3) - 1;

	return ONE_IN(4) ? -number : number;
}
