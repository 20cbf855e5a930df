/* inotify, and the older F_NOTIFY. */
#include <signal.h>
#include <sys/inotify.h>
#include <sys/syscall.h>

#include "syscalls/files.h"
#include "syscalls/path_argument.h"

static long open_instance(struct call *call, int flags)
{
	if (flags & ~(IN_NONBLOCK | IN_CLOEXEC))
		return -EINVAL;
	return call_inject(call, vfs_watch_open(flags & IN_NONBLOCK), flags & IN_CLOEXEC);
}

long sys_inotify_init(struct call *call)
{
	return open_instance(call, 0);
}

long sys_inotify_init1(struct call *call)
{
	return open_instance(call, call_int(call, 0));
}

long sys_inotify_add_watch(struct call *call)
{
	uint32_t mask = call_int(call, 2);
	struct path_argument path;
	int err =
		path_argument_read(&path, call, AT_FDCWD, 1, mask & IN_DONT_FOLLOW ? AT_SYMLINK_NOFOLLOW : 0);

	return err ? err : vfs_watch_add(&path.at, call_int(call, 0), mask);
}

long sys_inotify_rm_watch(struct call *call)
{
	return vfs_watch_remove(&call->task->caller, call_int(call, 0), call_int(call, 1));
}

static long notify_with(struct call *call, long signal)
{
	return signal < 0 ? signal
			  : vfs_watch_notify(&call->task->caller, call_int(call, 0), call_int(call, 2),
					     (int)signal);
}

/* Only the guest can ask which signal its descriptor has. */
long sys_fcntl_notify(struct call *call)
{
	return call_native(call, SYS_fcntl, (uint64_t[6]){call->args[0], F_GETSIG}, notify_with);
}

long sys_fcntl_setsig(struct call *call)
{
	int signal = call_int(call, 2);

	if (signal >= 0 && signal < NSIG)
		vfs_watch_set_signal(&call->task->caller, call_int(call, 0), signal);
	return call_continue(call);
}
