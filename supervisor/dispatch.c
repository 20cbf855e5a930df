#include "supervisor/dispatch.h"

#include "supervisor/clock.h"
#include "supervisor/diversion.h"
#include "supervisor/faults.h"
#include "supervisor/limits.h"
#include "supervisor/observer.h"
#include "supervisor/stats.h"
#include "vfs/shortage.h"

static long run_handler(struct call *call, call_handler *handler)
{
	struct task *task = call->task;

	/* A signal handler may make other calls between a wait and the next try of the call that waited. */
	task->wait_is_due = task->wait && diversion_left_wait(call);
	if (task->woken)
		task->woken = false;
	shortage_relieve();
	long result = observer_run_handler(call, handler);

	shortage_note(result);
	if (task->wait_is_due && call->action != CALL_WAIT)
		task_set_wait(task, NULL);
	return result;
}

static long decide(struct call *call, const struct outcome *outcome)
{
	int fault = faults_inject(call) ?: limits_admit(call);

	if (fault)
		return fault;
	if (outcome->disposition == FORWARDED)
		return call_continue(call);
	return outcome->disposition == REFUSED ? observer_refuse(call, outcome)
					       : run_handler(call, outcome->handler);
}

long dispatch(struct call *call, const struct outcome *outcome)
{
	int64_t start = stats_enabled ? clock_now() : 0;
	long result = decide(call, outcome);

	if (stats_enabled)
		stats_count(call->number, result, clock_now() - start);
	return result;
}
