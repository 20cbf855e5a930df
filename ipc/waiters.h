/* Requests that have blocked, in any run. Except for the first, these are for use inside a transaction. */
#pragma once

#include "ipc/object.h"

/* Whether this run has any. */
bool waiters_exist(void);

/* Carries out the request, and then those that it lets through; or records it for `waiter`. */
long waiters_submit(struct object *object, struct ipc_request *request, struct ipc_waiter *waiter);

/* The object has changed: carries out the requests that can now go ahead, oldest first, and saves it. */
void waiters_settle(struct object *object);

void waiters_fail(const struct object *object, long error);

/* Wakes those of this run that another has finished. Returns 0. */
long waiters_wake_finished(void);

/* Goes through an object's blocked requests. Start with a zeroed cursor. */
struct waiter_cursor {
	int64_t alters, id;
};

bool waiters_next(const struct object *object, struct waiter_cursor *cursor, struct ipc_request *request);
