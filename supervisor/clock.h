#pragma once

#include <stdint.h>
#include <time.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)
#define NEVER INT64_MAX

/* The supervisor's times are nanoseconds on the monotonic clock. */
static inline int64_t clock_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

static inline int64_t clock_earlier(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

/* For waits on another thread of ours that are both rare and short. */
static inline void clock_pause(void)
{
	nanosleep(&(struct timespec){.tv_nsec = 20 * MICROSECOND}, NULL);
}
