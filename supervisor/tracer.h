/* The loop of the supervisor's main thread, which is the ptrace tracer of every guest thread. */
#pragma once

#include "supervisor/supervisor.h"

int tracer_start(pid_t command, int channel);

/* Serves until the command has ended, and then kills what is left. */
struct report tracer_run(void);

/* Returns once no guest is left. */
void tracer_kill_all(void);
