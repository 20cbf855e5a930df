/* One run of the program of --hook. It has a session of its own, so no key of the user's reaches it. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"

/* Returns its id, or has printed why not. Its output goes to our standard error. */
pid_t hook_start(const char *command, const struct buffer *input);

/* Kills it and its process group. It must not have been reaped yet. */
void hook_kill(pid_t hook);
