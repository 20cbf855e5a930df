/* Reading "#!" lines and vetting ELF headers, both of which a guest writes. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <elf.h>
#include <string.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "guest/arch/machine.h"
#include "guest/elf.h"
#include "guest/script.h"

static void assert_script(const char *text, const char *interpreter, const char *argument)
{
	char head[SCRIPT_HEAD_SIZE] = {0};
	struct script_line line;

	memcpy(head, text, strnlen(text, sizeof(head)));
	assert_int_equal(script_parse(head, &line), interpreter ? 0 : -ENOEXEC);
	if (!interpreter)
		return;
	assert_string_equal(line.interpreter, interpreter);
	assert_string_equal(line.argument ? line.argument : "(none)", argument ? argument : "(none)");
}

static void a_script_has_at_most_one_argument(void **state)
{
	(void)state;
	assert_script("#!/bin/sh\necho", "/bin/sh", NULL);
	assert_script("#!/bin/sh", "/bin/sh", NULL);
	assert_script("#! \t/bin/sh \t\n", "/bin/sh", NULL);
	assert_script("#!/usr/bin/env  -S a b \n", "/usr/bin/env", "-S a b");
	assert_script("#!/bin/sh\r\n", "/bin/sh\r", NULL);
	assert_script("#!\n/bin/sh", NULL, NULL);
	assert_script(" #!/bin/sh\n", NULL, NULL);
}

static void a_long_line_may_cut_its_argument_but_not_its_interpreter(void **state)
{
	char text[2 * SCRIPT_HEAD_SIZE] = "#!";
	char kept[SCRIPT_HEAD_SIZE] = "";

	(void)state;
	memset(text + 2, 'x', sizeof(text) - 3);
	assert_script(text, NULL, NULL);
	text[3] = ' ';
	memset(kept, 'x', SCRIPT_HEAD_SIZE - 5);
	assert_script(text, "x", kept);
}

struct sample {
	Elf64_Ehdr file;
	Elf64_Phdr interpreter, text, data;
	char path[8];
};

static const struct sample good = {
	.file = {.e_ident = ELFMAG "\2\1\1",
		 .e_type = ET_DYN,
		 .e_machine = MACHINE_ELF,
		 .e_entry = 0x100,
		 .e_phoff = sizeof(Elf64_Ehdr),
		 .e_phentsize = sizeof(Elf64_Phdr),
		 .e_phnum = 3},
	.interpreter = {.p_type = PT_INTERP, .p_offset = offsetof(struct sample, path), .p_filesz = 7},
	.text = {.p_type = PT_LOAD, .p_flags = PF_R | PF_X, .p_filesz = 0x200, .p_memsz = 0x200},
	.data = {.p_type = PT_LOAD,
		 .p_flags = PF_R | PF_W,
		 .p_vaddr = 0x3000,
		 .p_memsz = 1,
		 .p_align = 0x10000},
	.path = "/ld.so",
};

static struct loader_image image;
static char interpreter[PATH_MAX];

static int file_of(const struct sample *sample, size_t size)
{
	int fd = memfd_create("sample", 0);

	assert_int_equal(write(fd, sample, size), size);
	return fd;
}

static int vet(const struct sample *sample, size_t size)
{
	AUTO_CLOSE int fd = file_of(sample, size);

	return elf_vet_program(fd, &image, interpreter);
}

static void a_good_program_is_described(void **state)
{
	(void)state;
	assert_int_equal(vet(&good, sizeof(good)), 0);
	assert_string_equal(interpreter, "/ld.so");
	assert_true(image.relocatable);
	assert_int_equal(image.segment_count, 2);
	assert_int_equal(image.segments[0].protection, PROT_READ | PROT_EXEC);
	assert_int_equal(image.start, 0);
	assert_int_equal(image.end, 0x4000);
	assert_int_equal(image.alignment, 0x10000);
	assert_int_equal(image.headers, sizeof(Elf64_Ehdr));
}

#define assert_spoiled(field, value, error)                                                                  \
	do {                                                                                                 \
		struct sample bad = good;                                                                    \
		bad.field = (value);                                                                         \
		assert_int_equal(vet(&bad, sizeof(bad)), error);                                             \
	} while (0)

static void bad_headers_are_refused(void **state)
{
	(void)state;
	assert_spoiled(file.e_machine, EM_386, -ENOEXEC);
	assert_spoiled(file.e_type, ET_REL, -ENOEXEC);
	assert_spoiled(file.e_phnum, UINT16_MAX, -ENOEXEC);
	assert_spoiled(file.e_phoff, UINT64_MAX, -ENOEXEC);
	assert_spoiled(interpreter.p_filesz, 6, -ENOEXEC);
	assert_spoiled(interpreter.p_filesz, PATH_MAX + 1, -ENOEXEC);
	assert_spoiled(text.p_filesz, 0x201, -EINVAL);
	assert_spoiled(text.p_offset, 1, -EINVAL);
	assert_spoiled(data.p_vaddr, UINT64_MAX, -EINVAL);
}

static void a_bad_interpreter_has_its_own_errors(void **state)
{
	struct sample bad = good;

	(void)state;
	bad.file.e_machine = EM_386;
	AUTO_CLOSE int foreign = file_of(&bad, sizeof(bad));
	AUTO_CLOSE int stub = file_of(&good, 10);

	assert_int_equal(elf_vet_interpreter(foreign, &image), -ELIBBAD);
	assert_int_equal(elf_vet_interpreter(stub, &image), -EIO);
}

static void no_cut_or_flipped_bit_gives_an_image_outside_the_address_space(void **state)
{
	(void)state;
	for (size_t size = 0; size < sizeof(good) - 1; size++)
		assert_true(vet(&good, size) < 0);
	for (size_t bit = 0; bit < sizeof(good) * 8; bit++) {
		struct sample bad = good;

		((unsigned char *)&bad)[bit / 8] ^= 1U << bit % 8;
		if (vet(&bad, sizeof(bad)) == 0)
			assert_in_range(image.end, image.start + 1, MACHINE_ADDRESS_LIMIT);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_script_has_at_most_one_argument),
		cmocka_unit_test(a_long_line_may_cut_its_argument_but_not_its_interpreter),
		cmocka_unit_test(a_good_program_is_described),
		cmocka_unit_test(bad_headers_are_refused),
		cmocka_unit_test(a_bad_interpreter_has_its_own_errors),
		cmocka_unit_test(no_cut_or_flipped_bit_gives_an_image_outside_the_address_space),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
