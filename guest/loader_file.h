/* The loader as a file that the host can execute: a sealed memfd, filled from a copy inside ukrun. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Returns a close-on-exec descriptor. */
int loader_file_create(void);

/* Whether that file is what the host last executed in process `pid`. */
bool loader_file_runs_in(pid_t pid);
