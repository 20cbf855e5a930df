/* The frame in which every operation runs. */
#pragma once

#include "ipc/ipc.h"
#include "ipc/rows.h"

extern const struct ipc_hooks *ipc_hooks;

/*
 * Evaluates `work` with the locks held, and commits what it wrote even if it returns an error. A run that is
 * killed meanwhile leaves no trace of it. `caller` may be NULL.
 */
#define TRANSACTION(caller, work)                                                                            \
	({                                                                                                   \
		long result_ = transaction_begin(caller);                                                    \
		transaction_end(result_ ? result_ : (work));                                                 \
	})

int transaction_begin(const struct ipc_caller *caller);
long transaction_end(long result);

/* From now on this run hears of what the others do for its waiters. */
int instance_listen(void);
