/* Times and durations are nanoseconds, unless a name says otherwise. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

/* A file's time may be out of range, and then wraps around. */
static inline int64_t clock_to_ns(struct timespec time)
{
	return (int64_t)((uint64_t)time.tv_sec * SECOND + time.tv_nsec);
}

static inline int64_t clock_read(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return clock_to_ns(now);
}

static inline int64_t clock_now(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

static inline int64_t clock_now_ms(void)
{
	return clock_now() / MILLISECOND;
}
