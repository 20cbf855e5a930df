#include "cli/hook.h"

#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/message.h"

/* Unlike a pipe, it takes an event of any size without our waiting for a reader. */
static int file_holding(const struct buffer *input)
{
	AUTO_CLOSE int fd = or_errno(memfd_create("event", MFD_CLOEXEC));
	int err = fd < 0 ? fd : buffer_write(input, fd);

	if (!err && lseek(fd, 0, SEEK_SET) < 0)
		err = last_error();
	return err ? err : take_fd(&fd);
}

static void start_afresh(posix_spawnattr_t *attributes)
{
	sigset_t signals;

	posix_spawnattr_setflags(attributes,
				 POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(attributes, &signals);
	sigfillset(&signals);
	posix_spawnattr_setsigdefault(attributes, &signals);
}

static pid_t spawn(const char *command, int input)
{
	char *const argv[] = {"sh", "-c", (char *)command, NULL};
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	pid_t pid = 0;
	int error;

	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_init(&attributes);
	start_afresh(&attributes);
	error = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO)
			?: posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO)
			?: posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1)
			?: posix_spawn(&pid, "/bin/sh", &actions, &attributes, argv, environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return error ? -error : pid;
}

pid_t hook_start(const char *command, const struct buffer *input)
{
	AUTO_CLOSE int file = file_holding(input);
	pid_t pid = file < 0 ? file : spawn(command, file);

	if (pid < 0)
		message("cannot start the hook, which counts as a no: %s", strerror(-pid));
	return pid;
}

void hook_kill(pid_t hook)
{
	kill(-hook, SIGKILL);
}
