/*
 * guest/ knows the guests: the task table, their memory and descriptors, and how a program is loaded.
 */
#pragma once

#include <stdbool.h>

#include "vfs/vfs.h"

struct task;

/*
 * Something that a call waits for. It stays with the task while the call sleeps and when it runs again.
 * Its owner embeds it in a struct of its own.
 */
struct task_wait {
	/*
	 * A signal has come, or the task has gone. Stops the work and returns false; or returns true if the
	 * work is already done, and the call must then run again whatever the signal's flags say.
	 */
	bool (*cancel)(struct task_wait *wait);
	void (*release)(struct task_wait *wait);
};

struct task {
	struct vfs_caller caller; /* the thread's ids, directory and credentials */
};

struct task *task_get(struct task *task);
void task_put(struct task *task);

/* Makes the call that waits, or is about to, run again. Any thread may call it, on a dead task too. */
void task_wake(struct task *task);

/* Hands the wait that an earlier try of the call left, or NULL, to the caller, who releases it. */
struct task_wait *task_take_wait(struct task *task);
