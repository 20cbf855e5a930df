/* Finds the sandbox that a command is about, and opens as much of it as the command needs. */
#include <sys/file.h>

#include "base/cleanup.h"
#include "base/message.h"
#include "cli/ukctl.h"
#include "policy/options.h"

static int build_policy(struct invocation *call)
{
	AUTO_SETTINGS struct settings settings = {0};
	int err = call->name ? option_apply(option_find("name"), &settings, call->name) : 0;

	if (!err && call->workspace)
		err = option_apply(option_find("workspace"), &settings, call->workspace);
	return err ? err : policy_build(&call->policy, &settings);
}

int ukctl_open(struct invocation *call, enum command_need need)
{
	int err = need < NEEDS_POLICY || call->policy.files ? 0 : build_policy(call);

	if (!err && need >= NEEDS_SANDBOX && !call->sandbox.path)
		err = sandbox_open(&call->sandbox, &call->policy);
	if (!err && need >= NEEDS_LAYER_ALONE && flock(call->sandbox.dir, LOCK_EX | LOCK_NB) < 0) {
		message("sandbox %s is in use", call->sandbox.name);
		return -EBUSY;
	}
	return err || need < NEEDS_LAYER || call->store ? err : store_open(&call->store, &call->sandbox);
}

void ukctl_close(struct invocation *call)
{
	store_close(take_pointer(call->store));
	if (call->sandbox.path)
		sandbox_close(&call->sandbox);
	if (call->policy.files)
		policy_free(&call->policy);
}
