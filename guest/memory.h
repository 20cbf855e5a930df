/* The only code that copies guest memory. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct task;

/* A guest's address: a struct, so that the compiler refuses to dereference it. */
struct guest_ptr {
	uint64_t address;
};

/* All of it, or -EFAULT. */
int guest_read(struct task *task, struct guest_ptr from, void *to, size_t size);
int guest_write(struct task *task, struct guest_ptr to, const void *from, size_t size);

/* Also into a private mapping that is not writable. -EIO: the kernel refuses that. */
int guest_write_code(struct task *task, struct guest_ptr to, const void *from, size_t size);

/* Returns the string's length, -EFAULT, or -ENAMETOOLONG if it does not end within `size` bytes. */
int guest_read_string(struct task *task, struct guest_ptr from, char *to, size_t size);
