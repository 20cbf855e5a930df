#include "vfs/watch_signal.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "vfs/identity.h"
#include "vfs/instance.h"

static uint32_t inotify_events(uint32_t events)
{
	return (events & DN_ACCESS ? IN_ACCESS : 0) | (events & DN_MODIFY ? IN_MODIFY : 0) |
	       (events & DN_CREATE ? IN_CREATE | IN_MOVED_TO : 0) |
	       (events & DN_DELETE ? IN_DELETE | IN_MOVED_FROM : 0) | (events & DN_ATTRIB ? IN_ATTRIB : 0);
}

uint32_t watch_signal_mask(const struct watch_signal *signal)
{
	return inotify_events(signal->events) | (signal->events & DN_RENAME ? IN_MOVE : 0);
}

/* Its id may have passed to a process outside the sandbox. */
static bool is_guest(pid_t pid)
{
	struct vfs_task_view task = {0};
	bool found = vfs.hooks->find_task(pid, &task);

	vfs_context_release(task.context);
	vfs_program_release(task.program);
	identity_release(task.identity);
	return found;
}

bool watch_signal_is_open(const struct watch_signal *signal)
{
	struct stat file;
	char link[40];

	snprintf(link, sizeof(link), "%d/fd/%d", signal->pid, signal->fd);
	return fstatat(vfs.proc, link, &file, 0) == 0 && file.st_dev == signal->dev &&
	       file.st_ino == signal->ino && is_guest(signal->pid);
}

/* Only the kernel may give POLL_MSG as the code. SI_SIGIO has the same fields. */
static void send_signal(const struct watch_signal *signal)
{
	siginfo_t info = {.si_signo = signal->number ?: SIGIO, .si_code = SI_SIGIO};

	info.si_band = POLLIN | POLLRDNORM | POLLMSG;
	info.si_fd = signal->fd;
	syscall(SYS_rt_sigqueueinfo, signal->pid, info.si_signo, &info);
}

bool watch_signal_deliver(struct watch_signal *signal, uint32_t mask, uint32_t cookie)
{
	/* A rename counts as one only within the directory. */
	bool renamed = signal->events & DN_RENAME && mask & IN_MOVED_TO && cookie == signal->cookie;

	if (mask & IN_MOVED_FROM)
		signal->cookie = cookie;
	if (!renamed && !(mask & inotify_events(signal->events)))
		return true;
	if (!watch_signal_is_open(signal))
		return false;
	send_signal(signal);
	return signal->events & DN_MULTISHOT;
}
