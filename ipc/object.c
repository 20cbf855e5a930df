#include "ipc/object.h"

#include "base/cleanup.h"
#include "ipc/gauge.h"
#include "ipc/segments.h"
#include "ipc/waiters.h"

/* As in Linux, an id is a slot and a sequence number, so that a stale id does not name a new object. */
enum {
	SLOTS = 1 << 15,
	SEQUENCES = 1 << 16,
};

static const int most_objects[] = {
	[IPC_SEGMENT] = IPC_SEGMENTS_MAX,
	[IPC_SEMAPHORES] = IPC_SETS_MAX,
	[IPC_MAILBOX] = IPC_MAILBOXES_MAX,
	[IPC_QUEUE] = IPC_QUEUES_MAX,
};

bool object_read(sqlite3_stmt *query, struct object *object)
{
	*object = (struct object){0};
	return rows_step(query) && rows_bytes(query, 0, object, sizeof(*object)) == sizeof(*object);
}

bool object_by_serial(int64_t serial, struct object *object)
{
	return object_read(QUERY("SELECT state FROM object WHERE serial = ?", serial), object);
}

bool object_by_key(enum ipc_kind kind, int64_t key, struct object *object)
{
	return object_read(QUERY("SELECT state FROM object WHERE kind = ? AND key = ?", kind, key), object);
}

static bool collect(const struct object *object)
{
	if (object->kind == IPC_SEGMENT ? segment_is_attached(object) : gauge_is_open(object))
		return false;
	object_destroy(object);
	return true;
}

int object_by_slot(enum ipc_kind kind, int slot, struct object *object)
{
	if (!object_read(QUERY("SELECT state FROM object WHERE kind = ? AND slot = ?", kind, slot % SLOTS),
			 object))
		return -EINVAL;
	return object->permissions.mode & SHM_DEST && collect(object) ? -EINVAL : 0;
}

int object_by_id(enum ipc_kind kind, int id, struct object *object)
{
	return object_by_slot(kind, id, object) || object->id != id ? -EINVAL : 0;
}

int object_open(const struct ipc_caller *caller, enum ipc_kind kind, int id, int wanted,
		struct object *object)
{
	int err = object_by_id(kind, id, object);

	return err ? err : object_check_access(caller, object, wanted);
}

bool object_caller_is_root(const struct ipc_caller *caller)
{
	return caller->credentials->uid == 0;
}

static bool is_owner(const struct credentials *credentials, const struct ipc_perm *permissions)
{
	return credentials->uid == permissions->uid || credentials->uid == permissions->cuid;
}

static bool is_in_group(const struct credentials *credentials, gid_t gid)
{
	for (size_t i = 0; i < credentials->group_count; i++)
		if (credentials->groups[i] == gid)
			return true;
	return credentials->gid == gid;
}

int object_check_access(const struct ipc_caller *caller, const struct object *object, int wanted)
{
	const struct credentials *credentials = caller->credentials;
	const struct ipc_perm *permissions = &object->permissions;
	mode_t granted = permissions->mode;

	if (is_owner(credentials, permissions))
		granted >>= 6;
	else if (is_in_group(credentials, permissions->gid) || is_in_group(credentials, permissions->cgid))
		granted >>= 3;
	return wanted & ~granted & S_IRWXO && !object_caller_is_root(caller) ? -EACCES : 0;
}

int object_check_owner(const struct ipc_caller *caller, const struct object *object)
{
	return is_owner(caller->credentials, &object->permissions) || object_caller_is_root(caller) ? 0
												    : -EPERM;
}

/* Gaps are looked for only once the slots above the highest have run out. */
static int64_t free_slot(enum ipc_kind kind)
{
	int64_t slot = rows_value(QUERY("SELECT max(slot) FROM object WHERE kind = ?", kind), -1) + 1;

	if (slot < most_objects[kind])
		return slot;
	sqlite3_stmt *taken = QUERY("SELECT slot FROM object WHERE kind = ? ORDER BY slot", kind);

	for (slot = 0; rows_value(taken, -1) == slot;)
		slot++;
	return slot;
}

int object_create(const struct ipc_caller *caller, enum ipc_kind kind, mode_t mode, struct object *object)
{
	const struct credentials *credentials = caller->credentials;

	objects_collect();
	int64_t slot = free_slot(kind);

	if (slot >= most_objects[kind])
		return -ENOSPC;
	EXECUTE("INSERT INTO object (kind, slot) VALUES (?, ?)", kind, slot);
	if (rows_failed())
		return -ENOMEM;
	*object = (struct object){.serial = rows_last_id(), .kind = kind, .changed = time(NULL)};
	object->permissions = (struct ipc_perm){
		.uid = credentials->uid,
		.gid = credentials->gid,
		.cuid = credentials->uid,
		.cgid = credentials->gid,
		.mode = mode & ACCESSPERMS,
		.__seq = (object->serial - 1) % SEQUENCES,
	};
	object->id = object->permissions.__seq * SLOTS + (int)slot;
	return 0;
}

void object_set_key(const struct object *object, int64_t key)
{
	EXECUTE("UPDATE object SET key = nullif(?, 0) WHERE serial = ?", key, object->serial);
}

void object_save(const struct object *object)
{
	rows_step(rows_with_bytes(QUERY("UPDATE object SET state = ?2 WHERE serial = ?1", object->serial),
				  object, sizeof(*object)));
}

void object_destroy(const struct object *object)
{
	waiters_fail(object, -EIDRM);
	EXECUTE("DELETE FROM semaphore WHERE object = ?", object->serial);
	EXECUTE("DELETE FROM undo WHERE object = ?", object->serial);
	EXECUTE("DELETE FROM message WHERE object = ?", object->serial);
	EXECUTE("DELETE FROM notice WHERE object = ?", object->serial);
	EXECUTE("DELETE FROM object WHERE serial = ?", object->serial);
	if (object->kind == IPC_SEGMENT)
		segment_delete_file(object);
	else if (object->kind == IPC_QUEUE)
		gauge_delete(object);
}

void object_doom(const struct object *object)
{
	if (!collect(object))
		EXECUTE("UPDATE object SET doomed = 1, name = NULL WHERE serial = ?", object->serial);
}

void objects_collect(void)
{
	struct object object = {0};

	while (object_read(QUERY("SELECT state FROM object INDEXED BY doomed WHERE doomed AND serial > ?"
				 " ORDER BY serial",
				 object.serial),
			   &object))
		collect(&object);
}
