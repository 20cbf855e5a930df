/*
 * How a process of ours gives up what it does not need: capabilities, host files, system calls and the user's
 * variables. Each call binds the caller and its children for good.
 */
#pragma once

#include <linux/filter.h>
#include <stdbool.h>
#include <stddef.h>

/* What a rule grants on a file, or on all that lies below a directory. */
enum grant {
	GRANT_READ = 1,
	GRANT_WRITE = 2,   /* to files that exist */
	GRANT_NAMES = 4,   /* making, moving and removing files, but never a device */
	GRANT_CONNECT = 8, /* to Unix sockets; before Landlock's ninth version, that is always granted */
	GRANT_LIST = 16,   /* reading includes it */
	GRANT_EXECUTE = 32,
};

/* What a ruleset leaves open besides files. */
enum leeway {
	LEEWAY_NONE = 0,
	LEEWAY_TCP = 1,     /* connecting, but not binding */
	LEEWAY_SIGNALS = 2, /* to processes that the ruleset does not bind */
};

/* Checks that Landlock is there, and drops every capability. It comes first. On failure it has printed why.
 */
int confinement_begin(void);

/* A Landlock ruleset that denies all that this kernel can deny. Returns its descriptor. */
int ruleset_create(enum leeway leeway);
int ruleset_grant(int ruleset, int fd, enum grant grant);
int ruleset_enforce(int ruleset);

/* Tells the user that making or enforcing a ruleset has failed, and what to do. Returns `error`. */
int ruleset_report(int error);

/* Returns what seccomp(2) does. */
int confinement_install_filter(const struct sock_filter *steps, size_t count, unsigned flags);

/* Wipes from memory every variable whose name matches none of the globs in `kept`, which ends with NULL. */
void confinement_forget_variables(const char *const *kept);
