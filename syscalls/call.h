/*
 * syscalls/ holds the table of system calls and their handlers.
 *
 * A handler decodes its arguments, calls one subsystem and returns the guest's result: a value or a
 * negative errno. For anything else it returns through one of the call_ functions below, which only note
 * what is to happen. It never calls the supervisor.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "guest/memory.h"
#include "guest/task.h"

struct call {
	struct task *task;
	int number;
	uint64_t args[6];
};

typedef long call_handler(struct call *call);

static inline int call_int(const struct call *call, int index)
{
	return (int)(uint32_t)call->args[index];
}

static inline struct guest_ptr call_ptr(const struct call *call, int index)
{
	return (struct guest_ptr){call->args[index]};
}

/* The host runs the call. Only where that is safe whatever the guest's memory and descriptors become. */
long call_continue(struct call *call);

/* Gives `fd` to the guest as the result, and closes ours. A negative `fd` is returned as it is. */
long call_inject(struct call *call, int fd, bool close_on_exec);

/*
 * The guest makes another call, which must not block, in place of this one, and then sees `result`. If a
 * signal comes first, this call runs again from the start instead.
 */
long call_substitute(struct call *call, int number, const uint64_t args[6], long result);

/*
 * The guest sleeps in a native call until task_wake(), or for `timeout_ms` unless that is negative; then
 * this call runs again. A signal interrupts it as it does any call that SA_RESTART restarts. The task
 * takes over `wait`, which may be NULL.
 */
long call_wait(struct call *call, struct task_wait *wait, int timeout_ms);
