#include "guest/elf.h"

#include <libelf.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "guest/arch/machine.h"

enum {
	HEADERS_SIZE_MAX = 65536 /* Linux's limit */
};

struct headers {
	Elf64_Ehdr file;
	Elf64_Phdr *program;
};

static void headers_free(struct headers *headers)
{
	free(headers->program);
}

static int read_exactly(int fd, void *to, size_t size, uint64_t offset)
{
	ssize_t got = pread(fd, to, size, (off_t)offset);

	if (got < 0)
		return last_error();
	return (size_t)got == size ? 0 : -EIO;
}

/*
 * libelf gets only bytes that we have read. Given the file, it would allocate for as many sections as
 * the file claims, and execution has no use for sections.
 */
static bool decode(void *bytes, size_t size, Elf_Type type)
{
	Elf_Data data = {.d_buf = bytes, .d_type = type, .d_size = size, .d_version = EV_CURRENT};

	return elf_version(EV_CURRENT) != EV_NONE && elf64_xlatetom(&data, &data, ELFDATA2LSB);
}

static bool is_runnable(const Elf64_Ehdr *file)
{
	return !memcmp(file->e_ident, ELFMAG, SELFMAG) && file->e_machine == MACHINE_ELF &&
	       (file->e_type == ET_EXEC || file->e_type == ET_DYN) &&
	       file->e_phentsize == sizeof(Elf64_Phdr) && file->e_phnum > 0 &&
	       file->e_phnum <= HEADERS_SIZE_MAX / sizeof(Elf64_Phdr);
}

/* -EIO if the file is shorter than an ELF header. */
static int read_headers(int fd, struct headers *headers)
{
	int error = read_exactly(fd, &headers->file, sizeof(headers->file), 0);

	if (error)
		return error;
	if (!decode(&headers->file, sizeof(headers->file), ELF_T_EHDR) || !is_runnable(&headers->file))
		return -ENOEXEC;
	size_t size = headers->file.e_phnum * sizeof(Elf64_Phdr);

	headers->program = malloc(size);
	if (!headers->program)
		return -ENOMEM;
	if (read_exactly(fd, headers->program, size, headers->file.e_phoff) ||
	    !decode(headers->program, size, ELF_T_PHDR))
		return -ENOEXEC;
	return 0;
}

static bool is_mappable(const Elf64_Phdr *header)
{
	return header->p_filesz <= header->p_memsz && header->p_memsz <= MACHINE_ADDRESS_LIMIT &&
	       header->p_vaddr <= MACHINE_ADDRESS_LIMIT - header->p_memsz &&
	       (!header->p_filesz || (header->p_vaddr - header->p_offset) % MACHINE_PAGE_SIZE == 0);
}

static uint64_t protection(const Elf64_Phdr *header)
{
	return (header->p_flags & PF_R ? PROT_READ : 0) | (header->p_flags & PF_W ? PROT_WRITE : 0) |
	       (header->p_flags & PF_X ? PROT_EXEC : 0);
}

static int add_segment(struct loader_image *image, const Elf64_Phdr *header, uint64_t headers_offset)
{
	uint64_t start = header->p_vaddr & ~(MACHINE_PAGE_SIZE - 1);
	uint64_t end = (header->p_vaddr + header->p_memsz + MACHINE_PAGE_SIZE - 1) & ~(MACHINE_PAGE_SIZE - 1);
	uint64_t alignment = header->p_align;

	if (!is_mappable(header))
		return -EINVAL;
	if (image->segment_count == LOADER_SEGMENTS_MAX)
		return -ENOMEM;
	image->segments[image->segment_count++] = (struct loader_segment){
		header->p_vaddr, header->p_offset, header->p_filesz, header->p_memsz, protection(header)};
	if (start < image->start)
		image->start = start;
	if (end > image->end)
		image->end = end;
	if (alignment > image->alignment && !(alignment & (alignment - 1)) &&
	    alignment < MACHINE_ADDRESS_LIMIT)
		image->alignment = alignment;
	if (header->p_offset <= headers_offset && headers_offset - header->p_offset < header->p_filesz)
		image->headers = header->p_vaddr + (headers_offset - header->p_offset);
	return 0;
}

static int describe(const struct headers *headers, struct loader_image *image)
{
	*image = (struct loader_image){
		.start = UINT64_MAX,
		.alignment = MACHINE_PAGE_SIZE,
		.entry = headers->file.e_entry,
		.header_count = headers->file.e_phnum,
		.relocatable = headers->file.e_type == ET_DYN,
	};
	for (size_t i = 0; i < headers->file.e_phnum; i++) {
		const Elf64_Phdr *header = &headers->program[i];
		int error = 0;

		if (header->p_type == PT_LOAD && (header->p_memsz || header->p_filesz))
			error = add_segment(image, header, headers->file.e_phoff);
		else if (header->p_type == PT_GNU_STACK)
			image->executable_stack = (header->p_flags & PF_X) != 0;
		if (error)
			return error;
	}
	return image->segment_count ? 0 : -EINVAL;
}

static int read_interpreter(int fd, const Elf64_Phdr *header, char path[PATH_MAX])
{
	if (header->p_filesz < 2 || header->p_filesz > PATH_MAX)
		return -ENOEXEC;
	int error = read_exactly(fd, path, header->p_filesz, header->p_offset);

	if (error)
		return error;
	if (path[header->p_filesz - 1])
		return -ENOEXEC;
	/* Linux takes an empty path for the working directory, which it cannot execute. */
	return path[0] ? 0 : -EACCES;
}

int elf_vet_program(int fd, struct loader_image *image, char interpreter[PATH_MAX])
{
	__attribute__((cleanup(headers_free))) struct headers headers = {0};
	int error = read_headers(fd, &headers);

	if (error)
		return error == -EIO ? -ENOEXEC : error;
	interpreter[0] = 0;
	for (size_t i = 0; i < headers.file.e_phnum && !error && !interpreter[0]; i++)
		if (headers.program[i].p_type == PT_INTERP)
			error = read_interpreter(fd, &headers.program[i], interpreter);
	return error ? error : describe(&headers, image);
}

int elf_vet_interpreter(int fd, struct loader_image *image)
{
	__attribute__((cleanup(headers_free))) struct headers headers = {0};
	int error = read_headers(fd, &headers);

	if (error)
		return error == -ENOEXEC ? -ELIBBAD : error;
	return describe(&headers, image);
}
