/*
 * A ledger follows files that count towards --memory or --disk but that no directory of ours lists: memfds,
 * deleted files, and the host's files under --rw. It holds each by an O_PATH descriptor, so it sees the size
 * whether a guest has the file open, only mapped, or on its way through a socket.
 *
 * Lock order: a ledger's lock is the last.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum ledger_name {
	LEDGER_MEMORY,
	LEDGER_DISK,
	LEDGER_COUNT
};

/* Before the supervisor has threads. Until then, a ledger takes no notes. */
void ledger_open(enum ledger_name name);
bool ledger_is_open(enum ledger_name name);

/* Counts what the regular file at our descriptor gains from now on. */
int ledger_add_growth(enum ledger_name name, int fd);

/* If that file has no name, counts all of it until it gets one or no one uses it. */
int ledger_add_nameless(enum ledger_name name, int fd);

/* The bytes that the files take. Lets go of those that no one can reach any more. */
int64_t ledger_total(enum ledger_name name);
