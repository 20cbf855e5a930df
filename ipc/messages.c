#include "ipc/messages.h"

#include <sys/param.h>

#include "base/cleanup.h"
#include "ipc/waiters.h"

#define SELECT_MESSAGE "SELECT id, type, text FROM message WHERE object = ? "

static long blocked(const struct ipc_request *request, int error)
{
	return request->flags & IPC_NOWAIT ? error : -IPC_BLOCKED;
}

static long add(struct object *object, int64_t type, const struct ipc_request *request)
{
	rows_step(rows_with_bytes(
		QUERY("INSERT INTO message (object, type, text) VALUES (?, ?, ?)", object->serial, type),
		request->text, request->size));
	object->count++;
	object->bytes += request->size;
	object->in = (struct object_use){time(NULL), request->pid};
	return 0;
}

/* Hands the message in `row` to a receiver, and returns how many bytes that gets. */
static long take(struct object *object, sqlite3_stmt *row, struct ipc_request *request)
{
	size_t size = sqlite3_column_bytes(row, 2);

	if (size > request->capacity && !(request->flags & MSG_NOERROR))
		return -E2BIG;
	if (size > request->capacity && request->flags & MSG_COPY)
		return -EINVAL;
	request->type = sqlite3_column_int64(row, 1);
	request->size = MIN(size, request->capacity);
	rows_bytes(row, 2, request->text, sizeof(request->text));
	if (request->flags & MSG_COPY)
		return (long)request->size;
	EXECUTE("DELETE FROM message WHERE id = ?", sqlite3_column_int64(row, 0));
	object->count--;
	object->bytes -= size;
	object->out = (struct object_use){time(NULL), request->pid};
	return (long)request->size;
}

/* The limit on bytes bounds the number too, or empty messages could fill memory. */
long mailbox_attempt_send(struct object *mailbox, struct ipc_request *request)
{
	if (mailbox->bytes + request->size > mailbox->size || mailbox->count >= mailbox->size)
		return blocked(request, -EAGAIN);
	return add(mailbox, request->type, request);
}

static sqlite3_stmt *select_wanted(int64_t mailbox, int64_t type, int flags)
{
	if (flags & MSG_COPY)
		return QUERY(SELECT_MESSAGE "AND ?2 >= 0 ORDER BY id LIMIT 1 OFFSET ?2", mailbox, type);
	if (type < 0)
		return QUERY(SELECT_MESSAGE "AND type <= ? ORDER BY type, id", mailbox,
			     type == INT64_MIN ? INT64_MAX : -type);
	if (type == 0 || flags & MSG_EXCEPT)
		return QUERY(SELECT_MESSAGE "AND type != ? ORDER BY id", mailbox, type);
	return QUERY(SELECT_MESSAGE "AND type = ? ORDER BY id", mailbox, type);
}

long mailbox_attempt_receive(struct object *mailbox, struct ipc_request *request)
{
	sqlite3_stmt *row = select_wanted(mailbox->serial, request->type, request->flags);

	return rows_step(row) ? take(mailbox, row, request) : blocked(request, -ENOMSG);
}

long mailbox_perform(const struct ipc_caller *caller, struct ipc_request *request, struct ipc_waiter *waiter)
{
	struct object mailbox;
	int err = object_open(caller, IPC_MAILBOX, request->target,
			      request->action == IPC_MAILBOX_SEND ? MAY_WRITE : MAY_READ, &mailbox);

	return err ? err : waiters_submit(&mailbox, request, waiter);
}

/* A priority is stored negated, so that the index has the next message first. */
long queue_attempt_send(struct object *queue, struct ipc_request *request)
{
	return queue->count < queue->length ? add(queue, -request->type, request) : blocked(request, -EAGAIN);
}

long queue_attempt_receive(struct object *queue, struct ipc_request *request)
{
	sqlite3_stmt *row = QUERY(SELECT_MESSAGE "ORDER BY type, id", queue->serial);

	if (!rows_step(row))
		return blocked(request, -EAGAIN);
	long size = take(queue, row, request);

	request->type = -request->type;
	return size;
}
