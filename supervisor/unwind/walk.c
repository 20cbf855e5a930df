#include "supervisor/unwind/walk.h"

#include <inttypes.h>
#include <libunwind.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "supervisor/unwind/module.h"

/* libunwind reads a table as it reads the guest. Ours appears at an address that no guest can have. */
#define TABLE_ADDRESS (UINT64_C(1) << 62)

/* No header declares these. libunwind's own ptrace and core dump libraries use the first. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t address, unw_dyn_info_t *table,
			unw_proc_info_t *info, int need_unwind_info, void *data);
char *demangle(const char *name, char *buffer, size_t *size, int *status) __asm__("__cxa_demangle");

struct walk {
	const struct unwind_request *request;
	const int *fds;
	struct module modules[UNWIND_MODULES_MAX];
	const struct buffer *table; /* the one being searched */
};

static const struct module *find_module(struct walk *walk, uint64_t address)
{
	for (size_t i = 0; i < walk->request->module_count; i++) {
		const struct unwind_module *place = &walk->request->modules[i];

		if (address < place->start || address >= place->end)
			continue;
		if (!walk->modules[i].place)
			module_load(&walk->modules[i], place, place->file < 0 ? -1 : walk->fds[place->file],
				    walk->fds[UNWIND_FD_MEMORY]);
		return &walk->modules[i];
	}
	return NULL;
}

/* Without an entry, libunwind follows the frame pointer, which serves Go and most JIT compilers. */
static int find_entry(unw_addr_space_t space, unw_word_t address, unw_proc_info_t *info, int need_unwind_info,
		      void *data)
{
	struct walk *walk = data;
	const struct module *module = find_module(walk, address);

	if (!module || !module->table.size)
		return -UNW_ENOINFO;
	unw_dyn_info_t table = {.start_ip = module->place->start,
				.end_ip = module->place->end,
				.format = UNW_INFO_FORMAT_REMOTE_TABLE,
				.u.rti = {.segbase = module->table_base,
					  .table_data = TABLE_ADDRESS,
					  .table_len = module->table.size / sizeof(unw_word_t)}};

	walk->table = &module->table;
	return search_unwind_table(space, address, &table, info, need_unwind_info, data);
}

static void release_entry(unw_addr_space_t space, unw_proc_info_t *info, void *data)
{
	(void)space, (void)info, (void)data;
}

static int find_dynamic_entries(unw_addr_space_t space, unw_word_t *address, void *data)
{
	(void)space, (void)data;
	*address = 0;
	return -UNW_ENOINFO;
}

static int read_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int writes, void *data)
{
	const struct walk *walk = data;

	(void)space;
	if (writes)
		return -UNW_EINVAL;
	if (address < TABLE_ADDRESS)
		return pread(walk->fds[UNWIND_FD_MEMORY], value, sizeof(*value), (off_t)address) ==
				       sizeof(*value)
			       ? 0
			       : -UNW_EINVAL;
	if (!walk->table || address - TABLE_ADDRESS > walk->table->size - sizeof(*value))
		return -UNW_EINVAL;
	memcpy(value, walk->table->data + (address - TABLE_ADDRESS), sizeof(*value));
	return 0;
}

static int read_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int writes,
			 void *data)
{
	const struct walk *walk = data;

	(void)space;
	if (writes || number < 0 || number >= UNWIND_REGISTERS)
		return -UNW_EBADREG;
	*value = walk->request->registers[number];
	return 0;
}

/* A return address may lie just past its function, after a call that never returns. */
static bool send_frame(struct walk *walk, uint64_t address, bool is_return)
{
	const struct module *module = find_module(walk, address - is_return);
	uint64_t start = 0;
	const char *name = module ? module_find_function(module, address - is_return, &start) : NULL;
	char *readable = name && strncmp(name, "_Z", 2) == 0 ? demangle(name, NULL, NULL, NULL) : NULL;
	char frame[UNWIND_FRAME_SIZE];

	if (name)
		snprintf(frame, sizeof(frame), "%.250s+0x%" PRIx64 " (%s)", readable ?: name, address - start,
			 module->place->name);
	else if (module)
		snprintf(frame, sizeof(frame), "0x%" PRIx64 " (%s)", address - module->bias,
			 module->place->name);
	else
		snprintf(frame, sizeof(frame), "0x%" PRIx64, address);
	free(readable);
	return write(walk->fds[UNWIND_FD_ANSWER], frame, strlen(frame)) > 0;
}

void walk_stack(const struct unwind_request *request, const int *fds)
{
	static struct walk walk;
	unw_accessors_t accessors = {.find_proc_info = find_entry,
				     .put_unwind_info = release_entry,
				     .get_dyn_info_list_addr = find_dynamic_entries,
				     .access_mem = read_memory,
				     .access_reg = read_register};
	unw_addr_space_t space = unw_create_addr_space(&accessors, 0);
	unw_cursor_t cursor;
	unw_word_t address;

	walk = (struct walk){.request = request, .fds = fds};
	if (!space || unw_init_remote(&cursor, space, &walk))
		return;
	for (int depth = 0; depth < UNWIND_FRAMES_MAX; depth++)
		if (unw_get_reg(&cursor, UNW_REG_IP, &address) || (depth && !address) ||
		    !send_frame(&walk, address, depth > 0) || unw_step(&cursor) <= 0)
			return;
}
