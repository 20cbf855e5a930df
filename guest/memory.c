/*
 * A thread id can outlive its guest while a handler still uses it. That cannot reach an outsider:
 * Landlock lets the supervisor copy only from and to processes inside its own domain.
 */
#include "guest/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>

#include "base/cleanup.h"
#include "guest/arch/machine.h"
#include "guest/task.h"

enum {
	/* Most strings are short, and copying a whole page costs more than the call does. */
	FIRST_STRING_CHUNK = 256
};

static struct iovec remote_range(struct guest_ptr at, size_t size)
{
	return (struct iovec){(void *)(uintptr_t)at.address, size};
}

static int copy_result(ssize_t copied, size_t size)
{
	if (copied == (ssize_t)size)
		return 0;
	return copied < 0 && errno == ENOMEM ? -ENOMEM : -EFAULT;
}

int guest_read(struct task *task, struct guest_ptr from, void *to, size_t size)
{
	struct iovec local = {to, size};
	struct iovec remote = remote_range(from, size);

	if (task->dead)
		return -EFAULT;
	return copy_result(process_vm_readv(task->caller.tid, &local, 1, &remote, 1, 0), size);
}

int guest_write(struct task *task, struct guest_ptr to, const void *from, size_t size)
{
	struct iovec local = {(void *)from, size};
	struct iovec remote = remote_range(to, size);

	if (task->dead)
		return -EFAULT;
	return copy_result(process_vm_writev(task->caller.tid, &local, 1, &remote, 1, 0), size);
}

int guest_write_code(struct task *task, struct guest_ptr to, const void *from, size_t size)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/mem", task->caller.tid);
	AUTO_CLOSE int memory = task->dead ? -1 : open(path, O_WRONLY | O_CLOEXEC);
	ssize_t written = memory < 0 ? 0 : pwrite(memory, from, size, (off_t)to.address);

	return written < 0 && errno == EIO ? -EIO : copy_result(written, size);
}

int guest_read_string(struct task *task, struct guest_ptr from, char *to, size_t size)
{
	for (size_t done = 0; done < size;) {
		struct guest_ptr at = {from.address + done};
		size_t chunk = MACHINE_PAGE_SIZE - at.address % MACHINE_PAGE_SIZE;

		if (done == 0 && chunk > FIRST_STRING_CHUNK)
			chunk = FIRST_STRING_CHUNK;
		if (chunk > size - done)
			chunk = size - done;
		int error = guest_read(task, at, to + done, chunk);

		if (error)
			return error;
		const char *end = memchr(to + done, 0, chunk);

		if (end)
			return (int)(end - to);
		done += chunk;
	}
	return -ENAMETOOLONG;
}
