#include "ipc/semaphores.h"

#include <sys/param.h>

#include "base/cleanup.h"
#include "ipc/waiters.h"

/* What a semaphore, and the caller's amount to undo on it, would be after one operation of a request. */
struct step {
	int value, undo;
};

static size_t operation_count(const struct ipc_request *request)
{
	return request->size / sizeof(struct sembuf);
}

static int value_of(const struct object *set, int number)
{
	return (int)rows_value(
		QUERY("SELECT value FROM semaphore WHERE object = ? AND number = ?", set->serial, number), 0);
}

static void store_value(const struct object *set, int number, int value, pid_t pid)
{
	EXECUTE("REPLACE INTO semaphore VALUES (?, ?, ?, ?)", set->serial, number, value, pid);
}

static bool has_undo(const struct ipc_request *request)
{
	for (size_t i = 0; i < operation_count(request); i++)
		if (request->operations[i].sem_flg & SEM_UNDO)
			return true;
	return false;
}

static struct step step_before(const struct object *set, const struct ipc_request *request,
			       const struct step *steps, size_t index)
{
	int number = request->operations[index].sem_num;
	struct step step = {0};

	while (index--)
		if (request->operations[index].sem_num == number)
			return steps[index];
	step.value = value_of(set, number);
	if (has_undo(request))
		step.undo = (int)rows_value(QUERY("SELECT amount FROM undo WHERE object = ? AND number = "
						  "? AND run = ? AND pid = ?",
						  set->serial, number, request->run, request->pid),
					    0);
	return step;
}

/* Works out every step without taking any. On failure `stuck` is the operation that cannot be done. */
static int plan(const struct object *set, const struct ipc_request *request, struct step *steps,
		const struct sembuf **stuck)
{
	for (size_t i = 0; i < operation_count(request); i++) {
		const struct sembuf *operation = &request->operations[i];
		struct step step = step_before(set, request, steps, i);

		*stuck = operation;
		step.value += operation->sem_op;
		step.undo -= operation->sem_flg & SEM_UNDO ? operation->sem_op : 0;
		if (operation->sem_op ? step.value < 0 : step.value != 0)
			return operation->sem_flg & IPC_NOWAIT ? -EAGAIN : -IPC_BLOCKED;
		if (step.value > IPC_VALUE_MAX || step.undo > IPC_VALUE_MAX || step.undo < -IPC_VALUE_MAX - 1)
			return -ERANGE;
		steps[i] = step;
	}
	return 0;
}

long semaphores_attempt(struct object *set, struct ipc_request *request)
{
	struct step steps[IPC_OPERATIONS_MAX];
	const struct sembuf *stuck;
	int err = plan(set, request, steps, &stuck);

	if (err)
		return err;
	for (size_t i = 0; i < operation_count(request); i++) {
		const struct sembuf *operation = &request->operations[i];

		store_value(set, operation->sem_num, steps[i].value, request->pid);
		if (operation->sem_flg & SEM_UNDO)
			EXECUTE("REPLACE INTO undo VALUES (?, ?, ?, ?, ?)", set->serial, operation->sem_num,
				request->run, request->pid, steps[i].undo);
	}
	set->in.time = time(NULL);
	return 0;
}

bool semaphores_would_alter(const struct ipc_request *request)
{
	for (size_t i = 0; i < operation_count(request); i++)
		if (request->operations[i].sem_op)
			return true;
	return false;
}

long semaphores_perform(const struct ipc_caller *caller, struct ipc_request *request,
			struct ipc_waiter *waiter)
{
	struct object set;
	int err = object_by_id(IPC_SEMAPHORES, request->target, &set);

	for (size_t i = 0; !err && i < operation_count(request); i++)
		if (request->operations[i].sem_num >= set.size)
			err = -EFBIG;
	if (!err)
		err = object_check_access(caller, &set,
					  semaphores_would_alter(request) ? MAY_WRITE : MAY_READ);
	return err ? err : waiters_submit(&set, request, waiter);
}

static void undo_on_set(struct object *set, int64_t run, pid_t pid)
{
	sqlite3_stmt *row = QUERY("SELECT number, amount FROM undo INDEXED BY undo_owner"
				  " WHERE run = ? AND pid = ? AND object = ? AND amount",
				  run, pid, set->serial);

	while (rows_step(row)) {
		int number = sqlite3_column_int(row, 0);
		int value = value_of(set, number) + sqlite3_column_int(row, 1);

		store_value(set, number, MAX(0, MIN(value, IPC_VALUE_MAX)), pid);
	}
	EXECUTE("DELETE FROM undo WHERE run = ? AND pid = ? AND object = ?", run, pid, set->serial);
	set->in.time = time(NULL);
	waiters_settle(set);
}

void semaphores_undo(int64_t run, pid_t first, pid_t last)
{
	for (;;) {
		sqlite3_stmt *row =
			QUERY("SELECT object, pid FROM undo WHERE run = ? AND pid BETWEEN ? AND ?", run,
			      first, last);
		struct object set;

		if (!rows_step(row) || !object_by_serial(sqlite3_column_int64(row, 0), &set))
			return;
		undo_on_set(&set, run, sqlite3_column_int(row, 1));
	}
}

/* As in Linux, a request counts only for the first of its operations that cannot be done. */
static long count_waiters(const struct object *set, int number, bool for_zero)
{
	struct step steps[IPC_OPERATIONS_MAX];
	struct waiter_cursor cursor = {0};
	struct ipc_request request;
	const struct sembuf *stuck;
	long count = 0;

	while (waiters_next(set, &cursor, &request))
		count += plan(set, &request, steps, &stuck) && stuck->sem_num == number &&
			 (stuck->sem_op == 0) == for_zero;
	return count;
}

static long get_one(const struct ipc_caller *caller, int id, int number, int command)
{
	struct object set;
	int err = object_open(caller, IPC_SEMAPHORES, id, MAY_READ, &set);

	if (err)
		return err;
	if ((uint64_t)number >= set.size)
		return -EINVAL;
	if (command == GETVAL)
		return value_of(&set, number);
	if (command == GETPID)
		return rows_value(QUERY("SELECT pid FROM semaphore WHERE object = ? AND number = ?",
					set.serial, number),
				  0);
	return count_waiters(&set, number, command == GETZCNT);
}

long ipc_semaphore_get(const struct ipc_caller *caller, int id, int number, int command)
{
	return TRANSACTION(caller, get_one(caller, id, number, command));
}

static void assign(struct object *set, int first, const unsigned short *values, int count, pid_t pid)
{
	for (int i = 0; i < count; i++)
		store_value(set, first + i, values[i], pid);
	EXECUTE("DELETE FROM undo WHERE object = ? AND number BETWEEN ? AND ?", set->serial, first,
		first + count - 1);
	set->changed = time(NULL);
	waiters_settle(set);
}

static long set_one(const struct ipc_caller *caller, int id, int number, unsigned short value)
{
	struct object set;
	int err = object_by_id(IPC_SEMAPHORES, id, &set);

	if (!err)
		err = (uint64_t)number < set.size ? object_check_access(caller, &set, MAY_WRITE) : -EINVAL;
	if (!err)
		assign(&set, number, &value, 1, caller->pid);
	return err;
}

long ipc_semaphore_set(const struct ipc_caller *caller, int id, int number, int value)
{
	if (value < 0 || value > IPC_VALUE_MAX)
		return -ERANGE;
	return TRANSACTION(caller, set_one(caller, id, number, value));
}

static long get_all(const struct ipc_caller *caller, int id, unsigned short *values)
{
	struct object set;
	int err = object_open(caller, IPC_SEMAPHORES, id, MAY_READ, &set);

	if (err)
		return err;
	sqlite3_stmt *row = QUERY("SELECT number, value FROM semaphore WHERE object = ?", set.serial);

	memset(values, 0, set.size * sizeof(*values));
	while (rows_step(row))
		values[sqlite3_column_int(row, 0)] = sqlite3_column_int(row, 1);
	return (long)set.size;
}

long ipc_semaphores_get(const struct ipc_caller *caller, int id, unsigned short values[IPC_SET_SIZE_MAX])
{
	return TRANSACTION(caller, get_all(caller, id, values));
}

static long set_all(const struct ipc_caller *caller, int id, const unsigned short *values, size_t count)
{
	struct object set;
	int err = object_open(caller, IPC_SEMAPHORES, id, MAY_WRITE, &set);

	if (err || !values)
		return err ? err : (long)set.size;
	if (count != set.size)
		return -EIDRM;
	for (size_t i = 0; i < count; i++)
		if (values[i] > IPC_VALUE_MAX)
			return -ERANGE;
	assign(&set, 0, values, (int)count, caller->pid);
	return (long)count;
}

long ipc_semaphores_set(const struct ipc_caller *caller, int id, const unsigned short *values, size_t count)
{
	return TRANSACTION(caller, set_all(caller, id, values, count));
}
