/* One ELF file in a guest's memory: where its unwind entries are, and what its functions are called. */
#pragma once

#include <gelf.h>
#include <stdbool.h>

#include "base/buffer.h"
#include "supervisor/unwind/protocol.h"

struct module {
	const struct unwind_module *place;
	Elf *elf;      /* NULL if it is none, or damaged */
	uint64_t bias; /* from the file's addresses to the guest's */

	/* Sorted pairs of 32-bit offsets from `table_base`: to a function, and to its unwind entry. */
	uint64_t table_base;
	struct buffer table;
};

/* Without a `file`, as for the vDSO or a deleted program, the image comes from the guest's `memory`. */
void module_load(struct module *module, const struct unwind_module *place, int file, int memory);

/* The function around a guest address, or NULL. */
const char *module_find_function(const struct module *module, uint64_t address, uint64_t *start);
