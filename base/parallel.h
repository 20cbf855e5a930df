/* Spreads a long loop of file operations over threads, which overlaps their waits for the disk too. */
#pragma once

#include <stddef.h>

#include "base/progress.h"

/* Does the items from `first` up to, but without, `end`. */
typedef int parallel_work(size_t first, size_t end, void *data);

/*
 * Covers `count` items in runs of neighbours, and starts no more runs after a failure, which it returns. A
 * short loop stays in the calling thread, in order. `progress` may be NULL.
 */
int parallel_run(size_t count, parallel_work *work, void *data, struct progress *progress);
