/* Semaphore sets. A semaphore that has no row is 0. All of this is for use inside a transaction. */
#pragma once

#include "ipc/object.h"

long semaphores_perform(const struct ipc_caller *caller, struct ipc_request *request,
			struct ipc_waiter *waiter);
long semaphores_attempt(struct object *set, struct ipc_request *request);
bool semaphores_would_alter(const struct ipc_request *request);

/* For the processes of `run` with ids from `first` to `last`, which have ended. */
void semaphores_undo(int64_t run, pid_t first, pid_t last);
