#include "base/progress.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

#define ERASE_LINE "\r\033[K"

enum {
	DELAY_MS = 500,
	INTERVAL_MS = 100
};

/* A job in the background must not write over what the user is typing. */
static bool is_watched(void)
{
	const char *kind = getenv("TERM");

	return tcgetpgrp(STDERR_FILENO) == getpgrp() && !(kind && strcmp(kind, "dumb") == 0);
}

static void show(struct progress *progress)
{
	if (progress->total)
		dprintf(STDERR_FILENO, ERASE_LINE "%s: %zu%% (%zu/%zu)", progress->title,
			progress->done * 100 / progress->total, progress->done, progress->total);
	else
		dprintf(STDERR_FILENO, ERASE_LINE "%s: %zu", progress->title, progress->done);
	progress->shown = true;
}

void progress_step(struct progress *progress)
{
	int64_t now_ms = clock_read(CLOCK_MONOTONIC_COARSE) / MILLISECOND;

	if (!progress->done++)
		progress->due_ms = now_ms + DELAY_MS;
	if (now_ms < progress->due_ms)
		return;
	progress->due_ms = now_ms + INTERVAL_MS;
	if (is_watched())
		show(progress);
}

void progress_end(struct progress *progress)
{
	if (progress->shown)
		dprintf(STDERR_FILENO, ERASE_LINE);
	progress->shown = false;
}
