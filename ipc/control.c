/* The *get and *ctl calls, as far as the three System V kinds have them in common. */
#include <limits.h>

#include "base/cleanup.h"
#include "ipc/object.h"
#include "ipc/segments.h"
#include "ipc/waiters.h"

#define SEGMENT_BYTES_MAX (ULONG_MAX - (1UL << 24))

static long create(const struct ipc_caller *caller, enum ipc_kind kind, key_t key, uint64_t size, int flags)
{
	struct object object;

	if (kind != IPC_MAILBOX && (!size || size > INT64_MAX))
		return -EINVAL;
	int err = object_create(caller, kind, flags, &object);

	if (err)
		return err;
	object.permissions.__key = key;
	object.size = kind == IPC_MAILBOX ? IPC_MAILBOX_BYTES : size;
	object.creator = caller->pid;
	err = kind == IPC_SEGMENT ? segment_create_file(&object, flags) : 0;
	if (err) {
		object_destroy(&object);
		return err;
	}
	object_set_key(&object, key);
	object_save(&object);
	return object.id;
}

static long get(const struct ipc_caller *caller, enum ipc_kind kind, key_t key, uint64_t size, int flags)
{
	struct object object;

	if (key == IPC_PRIVATE || !object_by_key(kind, key, &object))
		return key == IPC_PRIVATE || flags & IPC_CREAT ? create(caller, kind, key, size, flags)
							       : -ENOENT;
	if (flags & IPC_CREAT && flags & IPC_EXCL)
		return -EEXIST;
	if (size > object.size)
		return -EINVAL;
	int err = object_check_access(caller, &object, flags >> 6 | flags >> 3 | flags);

	return err ? err : object.id;
}

long ipc_get(const struct ipc_caller *caller, enum ipc_kind kind, key_t key, uint64_t size, int flags)
{
	if (kind == IPC_SEMAPHORES && size > IPC_SET_SIZE_MAX)
		return -EINVAL;
	return TRANSACTION(caller, get(caller, kind, key, size, flags));
}

static void describe(const struct object *object, union ipc_status *status)
{
	memset(status, 0, sizeof(*status));
	status->permissions = object->permissions;
	if (object->kind == IPC_SEGMENT) {
		status->segment.shm_segsz = object->size;
		status->segment.shm_atime = object->in.time;
		status->segment.shm_dtime = object->out.time;
		status->segment.shm_ctime = object->changed;
		status->segment.shm_cpid = object->creator;
		status->segment.shm_lpid = object->last_user;
	} else if (object->kind == IPC_SEMAPHORES) {
		status->set.sem_otime = object->in.time;
		status->set.sem_ctime = object->changed;
		status->set.sem_nsems = object->size;
	} else {
		status->mailbox.msg_stime = object->in.time;
		status->mailbox.msg_rtime = object->out.time;
		status->mailbox.msg_ctime = object->changed;
		status->mailbox.msg_cbytes = object->bytes;
		status->mailbox.msg_qnum = object->count;
		status->mailbox.msg_qbytes = object->size;
		status->mailbox.msg_lspid = object->in.pid;
		status->mailbox.msg_lrpid = object->out.pid;
	}
}

static long find(const struct ipc_caller *caller, enum ipc_kind kind, int name, enum ipc_naming naming,
		 struct object *object)
{
	int err = naming == IPC_BY_ID ? object_by_id(kind, name, object) : object_by_slot(kind, name, object);

	return err || naming == IPC_BY_SLOT_UNCHECKED ? err : object_check_access(caller, object, MAY_READ);
}

long ipc_stat(const struct ipc_caller *caller, enum ipc_kind kind, int name, enum ipc_naming naming,
	      union ipc_status *status)
{
	struct object object = {0};
	long err = TRANSACTION(caller, find(caller, kind, name, naming, &object));

	if (err)
		return err;
	describe(&object, status);
	if (kind == IPC_SEGMENT)
		status->segment.shm_nattch = segment_count_attachments(&object);
	return naming == IPC_BY_ID ? 0 : object.id;
}

static int open_as_owner(const struct ipc_caller *caller, enum ipc_kind kind, int id, struct object *object)
{
	int err = object_by_id(kind, id, object);

	return err ? err : object_check_owner(caller, object);
}

static long change(const struct ipc_caller *caller, enum ipc_kind kind, int id,
		   const union ipc_status *status)
{
	const struct ipc_perm *wanted = &status->permissions;
	struct object object;
	int err = open_as_owner(caller, kind, id, &object);

	if (err)
		return err;
	if (kind == IPC_MAILBOX && status->mailbox.msg_qbytes > IPC_MAILBOX_BYTES &&
	    !object_caller_is_root(caller))
		return -EPERM;
	if (wanted->uid == (uid_t)-1 || wanted->gid == (gid_t)-1)
		return -EINVAL;
	object.permissions.uid = wanted->uid;
	object.permissions.gid = wanted->gid;
	object.permissions.mode = (object.permissions.mode & ~ACCESSPERMS) | (wanted->mode & ACCESSPERMS);
	object.changed = time(NULL);
	if (kind == IPC_MAILBOX)
		object.size = status->mailbox.msg_qbytes;
	waiters_settle(&object);
	return 0;
}

long ipc_change(const struct ipc_caller *caller, enum ipc_kind kind, int id, const union ipc_status *status)
{
	return TRANSACTION(caller, change(caller, kind, id, status));
}

static long remove_object(const struct ipc_caller *caller, enum ipc_kind kind, int id)
{
	struct object object;
	int err = open_as_owner(caller, kind, id, &object);

	if (err)
		return err;
	if (kind != IPC_SEGMENT) {
		object_destroy(&object);
		return 0;
	}
	object.permissions.__key = IPC_PRIVATE;
	object.permissions.mode |= SHM_DEST;
	object_set_key(&object, IPC_PRIVATE);
	object_save(&object);
	object_doom(&object);
	return 0;
}

long ipc_remove(const struct ipc_caller *caller, enum ipc_kind kind, int id)
{
	return TRANSACTION(caller, remove_object(caller, kind, id));
}

/* The fields that Linux no longer uses have the values that it still reports. */
static void describe_limits(enum ipc_kind kind, union ipc_summary *summary)
{
	const int semaphores = IPC_SETS_MAX * IPC_SET_SIZE_MAX;

	if (kind == IPC_SEGMENT)
		summary->segment_limits = (struct shminfo){.shmmax = SEGMENT_BYTES_MAX,
							   .shmmin = 1,
							   .shmmni = IPC_SEGMENTS_MAX,
							   .shmseg = IPC_SEGMENTS_MAX,
							   .shmall = SEGMENT_BYTES_MAX};
	else if (kind == IPC_SEMAPHORES)
		summary->sets = (struct seminfo){.semmap = semaphores,
						 .semmni = IPC_SETS_MAX,
						 .semmns = semaphores,
						 .semmnu = semaphores,
						 .semmsl = IPC_SET_SIZE_MAX,
						 .semopm = IPC_OPERATIONS_MAX,
						 .semume = IPC_OPERATIONS_MAX,
						 .semusz = 20,
						 .semvmx = IPC_VALUE_MAX,
						 .semaem = IPC_VALUE_MAX};
	else
		summary->mailboxes =
			(struct msginfo){.msgpool = IPC_MAILBOXES_MAX * (IPC_MAILBOX_BYTES >> 10),
					 .msgmap = IPC_MAILBOX_BYTES,
					 .msgmax = IPC_MESSAGE_MAX,
					 .msgmnb = IPC_MAILBOX_BYTES,
					 .msgmni = IPC_MAILBOXES_MAX,
					 .msgssz = 16,
					 .msgtql = IPC_MAILBOX_BYTES,
					 .msgseg = USHRT_MAX};
}

static void describe_usage(enum ipc_kind kind, union ipc_summary *summary)
{
	sqlite3_stmt *all = QUERY("SELECT state FROM object WHERE kind = ?", kind);
	uint64_t size = 0, resident = 0, messages = 0, bytes = 0;
	int count = 0;

	for (struct object object; object_read(all, &object); count++) {
		size += kind == IPC_SEGMENT ? segment_pages(&object) : object.size;
		resident += kind == IPC_SEGMENT ? segment_pages_in_use(&object) : 0;
		messages += object.count;
		bytes += object.bytes;
	}
	if (kind == IPC_SEGMENT) {
		memset(summary, 0, sizeof(*summary));
		summary->segment_usage.used_ids = count;
		summary->segment_usage.shm_tot = size;
		summary->segment_usage.shm_rss = resident;
	} else if (kind == IPC_SEMAPHORES) {
		summary->sets.semusz = count;
		summary->sets.semaem = (int)size;
	} else {
		summary->mailboxes.msgpool = count;
		summary->mailboxes.msgmap = (int)messages;
		summary->mailboxes.msgtql = (int)bytes;
	}
}

static long summarize(enum ipc_kind kind, bool usage, union ipc_summary *summary)
{
	objects_collect();
	describe_limits(kind, summary);
	if (usage)
		describe_usage(kind, summary);
	return rows_value(QUERY("SELECT max(slot) FROM object WHERE kind = ?", kind), 0);
}

long ipc_summarize(enum ipc_kind kind, bool usage, union ipc_summary *summary)
{
	memset(summary, 0, sizeof(*summary));
	return TRANSACTION(NULL, summarize(kind, usage, summary));
}
