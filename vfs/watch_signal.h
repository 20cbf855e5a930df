/*
 * A watch that fcntl(F_NOTIFY) made. It sends a signal where an inotify watch would queue an event, and ends
 * when its descriptor is closed. We see no close, so we look at the descriptor before each use.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct watch_signal {
	pid_t pid;
	int fd;
	dev_t dev; /* of the real file behind `fd` */
	uint64_t ino;
	int number;      /* as F_SETSIG has it */
	uint32_t events; /* DN_ACCESS and so on */
	uint32_t cookie; /* of the last name that left the directory */
};

/* The inotify events that it needs to hear of. */
uint32_t watch_signal_mask(const struct watch_signal *signal);

bool watch_signal_is_open(const struct watch_signal *signal);

/* Sends the signal if the event calls for it. Returns whether the watch goes on. */
bool watch_signal_deliver(struct watch_signal *signal, uint32_t mask, uint32_t cookie);
