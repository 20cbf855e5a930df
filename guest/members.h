/*
 * Which of the host's processes are the sandbox's: this run's tasks, the guests of the sandbox's other
 * runs, and the zombies of both. No supervisor is among them. Any thread may ask.
 */
#pragma once

#include "vfs/vfs.h"

enum membership {
	OUTSIDER,
	THIS_RUN,
	OTHER_RUN,
};

void members_start(const struct sandbox *sandbox);

/* `id` names a thread or a process. */
enum membership member_of(pid_t id);

/* This run's supervisor is the command's parent, so guests may see that it lives, but not act on it. */
bool member_is_supervisor(pid_t id);

/* A group is the sandbox's if one of its processes is. */
enum membership member_group_of(pid_t group);

/* Whether no process but a guest can be in that group of the sandbox, so that the host may act on all. */
bool member_group_is_closed(pid_t group);

/* The vfs's find_task hook. */
bool member_view(pid_t tid, struct vfs_task_view *view);

/* Signals the sandbox's processes in `group`, or in any group if that is 0, except `spared`. */
int member_signal_group(pid_t group, pid_t spared, int signal);
