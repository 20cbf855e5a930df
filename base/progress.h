/* A line on standard error that counts a long job's steps. It shows on a terminal only, after half a second.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define AUTO_PROGRESS __attribute__((cleanup(progress_end)))

/* Set `title` and, if it is known, `total`; leave the rest 0. */
struct progress {
	const char *title;
	size_t total;
	size_t done;
	int64_t due_ms;
	bool shown;
};

void progress_step(struct progress *progress);

/* Erases the line. Call it before printing anything else; later steps bring the line back. */
void progress_end(struct progress *progress);
