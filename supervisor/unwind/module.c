#include "supervisor/unwind/module.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "guest/arch/machine.h"

enum {
	COPIED_IMAGE_MAX = 64 << 20,
	/* What every linker writes: version 1, a relative pointer, a 32-bit count, and 32-bit offsets. */
	HEADER_FORMAT = 0x3b031b01,
	HEADER_SIZE = 12,
};

struct table_row {
	int32_t function, entry;
};

static Elf *open_image(const struct unwind_module *place, int file, int memory)
{
	off_t size = file < 0 ? (off_t)(place->end - place->start) : lseek(file, 0, SEEK_END);

	if (size <= 0 || (file < 0 && size > COPIED_IMAGE_MAX))
		return NULL;
	char *image = mmap(NULL, size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_NORESERVE | (file < 0 ? MAP_ANONYMOUS : 0), file, 0);

	if (image == MAP_FAILED || (file < 0 && pread(memory, image, size, (off_t)place->start) <= 0))
		return NULL;
	return elf_memory(image, size);
}

static bool find_segment(Elf *elf, uint32_t type, GElf_Phdr *segment)
{
	for (int i = 0; gelf_getphdr(elf, i, segment); i++)
		if (segment->p_type == type)
			return true;
	return false;
}

static void copy_table(struct module *module, const GElf_Phdr *segment)
{
	Elf_Data *data =
		elf_getdata_rawchunk(module->elf, (int64_t)segment->p_offset, segment->p_filesz, ELF_T_BYTE);
	uint32_t header[HEADER_SIZE / sizeof(uint32_t)];

	if (!data || data->d_size < sizeof(header))
		return;
	memcpy(header, data->d_buf, sizeof(header));
	module->table_base = module->bias + segment->p_vaddr;
	if (header[0] == HEADER_FORMAT &&
	    header[2] <= (data->d_size - sizeof(header)) / sizeof(struct table_row))
		buffer_append(&module->table, (char *)data->d_buf + sizeof(header),
			      header[2] * sizeof(struct table_row));
}

static Elf_Data *find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, header);)
		if (strcmp(elf_strptr(elf, names, header->sh_name) ?: "", name) == 0)
			return elf_getdata(section, NULL);
	return NULL;
}

static int by_function(const void *left, const void *right)
{
	int32_t a = ((const struct table_row *)left)->function,
		b = ((const struct table_row *)right)->function;

	return (a > b) - (a < b);
}

/* A static program has the entries and no table. Each starts with these, the last relative to itself. */
static void make_table(struct module *module)
{
	struct {
		uint32_t length, parent, function;
	} entry;
	GElf_Shdr header;
	const Elf_Data *data = find_section(module->elf, ".eh_frame", &header);

	if (!data || !data->d_buf)
		return;
	module->table_base = module->bias + header.sh_addr;
	for (size_t at = 0; at + sizeof(entry) <= data->d_size; at += sizeof(entry.length) + entry.length) {
		memcpy(&entry, (char *)data->d_buf + at, sizeof(entry));
		struct table_row row = {(int32_t)(at + 2 * sizeof(uint32_t) + entry.function), (int32_t)at};

		if (entry.length && entry.parent)
			buffer_append(&module->table, &row, sizeof(row));
	}
	if (module->table.size)
		qsort(module->table.data, module->table.size / sizeof(struct table_row),
		      sizeof(struct table_row), by_function);
}

void module_load(struct module *module, const struct unwind_module *place, int file, int memory)
{
	GElf_Phdr segment;

	*module =
		(struct module){.place = place, .elf = open_image(place, file, memory), .bias = place->start};
	if (!find_segment(module->elf, PT_LOAD, &segment))
		return;
	module->bias -= segment.p_vaddr & -(uint64_t)MACHINE_PAGE_SIZE;
	if (find_segment(module->elf, PT_GNU_EH_FRAME, &segment))
		copy_table(module, &segment);
	if (!module->table.size)
		make_table(module);
}

/* Of a function's aliases, the one with the fewest underscores before it is the one that people know. */
static const char *search_symbols(const struct module *module, const char *section, uint64_t address,
				  uint64_t *start)
{
	GElf_Shdr header;
	Elf_Data *symbols = find_section(module->elf, section, &header);
	const char *best = NULL;
	GElf_Sym symbol;

	for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
		if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC ||
		    address - module->bias - symbol.st_value >= symbol.st_size)
			continue;
		const char *name = elf_strptr(module->elf, header.sh_link, symbol.st_name);

		if (name && *name && (!best || strspn(name, "_") < strspn(best, "_"))) {
			best = name;
			*start = module->bias + symbol.st_value;
		}
	}
	return best;
}

const char *module_find_function(const struct module *module, uint64_t address, uint64_t *start)
{
	return search_symbols(module, ".symtab", address, start)
		       ?: search_symbols(module, ".dynsym", address, start);
}
