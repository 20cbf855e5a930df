#include "supervisor/shortcuts.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "guest/arch/call_site.h"
#include "guest/arch/machine.h"
#include "guest/loader/protocol.h"
#include "vfs/answers.h"

enum {
	/* A patch costs about as much as ten calls, and most processes never make this many. */
	CALLS_BEFORE_PATCH = 32
};

void shortcuts_start(const struct policy *policy)
{
	if (policy->trace || policy->stats || policy->count_calls || policy->faults.count)
		answers_end();
}

/* The loader's way in for the call, if the table could have held this answer; or -1. */
static int entrance_for(const struct call *call, long result)
{
	switch (call->number) {
	case SYS_fstat:
		return result == 0 ? LOADER_FSTAT : -1;
	case SYS_newfstatat:
		return result == 0 && call_int(call, 3) == AT_EMPTY_PATH ? LOADER_FSTATAT : -1;
	case SYS_readlink:
		return result == -EINVAL ? LOADER_READLINK : -1;
	default:
		return -1;
	}
}

/* Code must not change under another thread, nor under a process that vfork() has left in it. */
static bool is_alone(const struct task *task)
{
	AUTO_BUFFER struct buffer spaces = {0};
	size_t sharers = 0;

	task_list_spaces(&spaces);
	for (size_t i = 0; i < spaces.size / sizeof(struct task_space); i++)
		sharers += ((const struct task_space *)spaces.data)[i].space == task->process->space;
	return !spaces.error && sharers == 1;
}

/* Gives the first word of the patched site. */
static bool plan_patch(struct call *call, int entrance, long *word)
{
	uint64_t loader = call->task->process->loader.path.address & ~(MACHINE_PAGE_SIZE - 1);
	struct guest_ptr at = {call->address - CALL_SITE_BEFORE};
	struct call_site site;

	if (guest_read(call->task, at, &site, sizeof(site)) || !call_site_is_wrapper(&site, call->number) ||
	    !call_site_redirect(&site, at.address,
				loader + LOADER_ENTRANCES + entrance * LOADER_ENTRANCE_SIZE))
		return false;
	memcpy(word, &site, sizeof(*word));
	return true;
}

/* Only the tracer can write to code, at a stop. The result is the one that entrance_for() accepts. */
static long patch(struct call *call, long result)
{
	(void)result;
	ptrace(PTRACE_POKETEXT, call->task->caller.tid, call->address - CALL_SITE_BEFORE, call->native.value);
	return call->number == SYS_readlink ? -EINVAL : 0;
}

/* A guest's own filter might kill it for the calls that the loader makes. */
static bool installs_filter(const struct call *call)
{
	return call->number == SYS_seccomp ||
	       (call->number == SYS_prctl && call_int(call, 0) == PR_SET_SECCOMP);
}

long shortcuts_review(struct call *call, long result)
{
	struct task *task = call->task;
	int entrance = call->action == CALL_REPLY ? entrance_for(call, result) : -1;
	long word;

	if (installs_filter(call))
		answers_end();
	if (entrance < 0 || ++task->lookups[entrance] % CALLS_BEFORE_PATCH || task->process->references > 1 ||
	    !plan_patch(call, entrance, &word) || !answers_begin() || !is_alone(task))
		return result;
	result = call_native(call, SYS_getpid, (uint64_t[6]){0}, patch);
	call->native.value = word;
	return result;
}
