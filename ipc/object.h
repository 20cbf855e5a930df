/* An object of any kind, as a row. All of this is for use inside a transaction. */
#pragma once

#include <sys/stat.h>
#include <time.h>

#include "ipc/instance.h"

enum {
	MAY_READ = 4,
	MAY_WRITE = 2,
	MAY_EXECUTE = 1,
};

struct object_use {
	time_t time;
	pid_t pid;
};

struct object {
	int64_t serial; /* never used again */
	enum ipc_kind kind;
	int id;
	struct ipc_perm permissions;
	uint64_t size;   /* a segment's bytes, a set's semaphores, a mailbox's or a message's most bytes */
	uint64_t length; /* a queue's most messages */
	uint64_t count, bytes; /* of the messages held */
	time_t changed;
	struct object_use in, out; /* the last attach, semop or send, and the last detach or receive */
	pid_t creator, last_user;  /* of a segment */
};

/* Runs a query whose first column is `state`. */
bool object_read(sqlite3_stmt *query, struct object *object);
bool object_by_serial(int64_t serial, struct object *object);
bool object_by_key(enum ipc_kind kind, int64_t key, struct object *object);

/* These two give -EINVAL if there is none. */
int object_by_slot(enum ipc_kind kind, int slot, struct object *object);
int object_by_id(enum ipc_kind kind, int id, struct object *object);

/* By id, for a caller who needs the MAY_ bits in `wanted`. */
int object_open(const struct ipc_caller *caller, enum ipc_kind kind, int id, int wanted,
		struct object *object);

int object_check_access(const struct ipc_caller *caller, const struct object *object, int wanted);
int object_check_owner(const struct ipc_caller *caller, const struct object *object);
bool object_caller_is_root(const struct ipc_caller *caller);

/* Adds one without a key or a name. -ENOSPC: the sandbox has as many of that kind as it may. */
int object_create(const struct ipc_caller *caller, enum ipc_kind kind, mode_t mode, struct object *object);
void object_set_key(const struct object *object, int64_t key);
void object_save(const struct object *object);

/* Its waiters get EIDRM. */
void object_destroy(const struct object *object);

/* For a segment or a queue, which lasts until no guest has it mapped or open. */
void object_doom(const struct object *object);

/* Destroys the doomed ones that no guest has any more. Nothing tells us when that happens. */
void objects_collect(void);
