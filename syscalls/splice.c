/*
 * splice and sendfile, where they name no offset.
 *
 * Linux holds a pipe's lock while these wait for a socket or a terminal, and nothing interrupts a wait for
 * that lock. With it a guest could stall the supervisor, even in its exit, which must end for the guests to
 * be killed. Only a file that never waits for long takes an offset. So the call is made with one, and the
 * host refuses the rest, whatever the descriptors have become by then.
 */
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/cleanup.h"
#include "guest/descriptor.h"
#include "syscalls/files.h"

enum {
	DISCARD_SIZE = TASK_SCRATCH_SIZE / 2,
	DISCARD_PIECES = DISCARD_SIZE / sizeof(struct iovec),
};

/* EINVAL is how a program learns to use read() and write() instead. */
static long advance(struct call *call, long moved)
{
	if (moved <= 0)
		return moved == -ESPIPE ? -EINVAL : moved;
	return call_substitute(call, SYS_lseek, (uint64_t[6]){call->native.value, moved, SEEK_CUR}, moved);
}

/* The argument at `index` is a descriptor, and the next one points to its offset. */
static long from_position(struct call *call, int index)
{
	AUTO_POSITION struct guest_position position = {.shared = -1};
	struct guest_ptr offset = call->task->scratch;
	uint64_t args[6];

	if (!offset.address)
		return call_map_scratch(call);
	memcpy(args, call->args, sizeof(args));
	args[index + 1] = offset.address;
	call->native.value = call_int(call, index);
	return guest_position_get(call->task, call_int(call, index), &position)
		       ?: guest_write(call->task, offset, &position.offset, sizeof(position.offset))
		       ?: call_native(call, call->number, args, advance);
}

long sys_sendfile(struct call *call)
{
	return from_position(call, 1);
}

static long discard_copied(struct call *call, long copied)
{
	struct iovec pieces[DISCARD_PIECES];
	uint64_t count = 0;

	if (copied <= 0)
		return copied;
	for (long left = copied; left > 0 && count < DISCARD_PIECES; left -= DISCARD_SIZE)
		pieces[count++] = (struct iovec){(void *)(call->task->scratch.address + sizeof(pieces)),
						 MIN(left, DISCARD_SIZE)};
	return guest_write(call->task, call->task->scratch, pieces, count * sizeof(pieces[0]))
		       ?: call_substitute(call, SYS_readv,
					  (uint64_t[6]){call->args[0], call->task->scratch.address, count},
					  copied);
}

/* Two pipes take no offset, but tee() takes nothing else. What it has copied is then read into the scratch
 * page. */
static long between_pipes(struct call *call)
{
	uint64_t args[6] = {call->args[0], call->args[2],
			    MIN(call->args[4], (uint64_t)DISCARD_PIECES * DISCARD_SIZE), call->args[5]};

	return call->task->scratch.address ? call_native(call, SYS_tee, args, discard_copied)
					   : call_map_scratch(call);
}

static bool is_pipe(const struct call *call, int index)
{
	struct stat file;
	char path[48];

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", call->task->caller.tid, call_int(call, index));
	return stat(path, &file) == 0 && S_ISFIFO(file.st_mode);
}

long sys_splice(struct call *call)
{
	if (!is_pipe(call, 0))
		return from_position(call, 0);
	return is_pipe(call, 2) ? between_pipes(call) : from_position(call, 2);
}
