/*
 * usage: identity [again|unlink|rename]
 * Prints what a program can learn about how it was started. With an argument it then starts itself again,
 * after deleting or renaming its file if asked to.
 */
#include <elf.h>
#include <err.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

extern const Elf64_Ehdr __ehdr_start;
extern const char _start[];

static FILE *must_open(const char *path)
{
	FILE *file = fopen(path, "r");

	if (!file)
		err(1, "%s", path);
	return file;
}

static void print_file(const char *path)
{
	FILE *file = must_open(path);

	printf("  %s: ", path);
	for (int byte = getc(file); byte != EOF; byte = getc(file))
		putchar(byte < ' ' ? '|' : byte);
	putchar('\n');
	fclose(file);
}

static void print_executable(void)
{
	char path[PATH_MAX] = "";
	struct stat by_link, by_name;
	bool same;

	if (readlink("/proc/self/exe", path, sizeof(path) - 1) < 0 || stat("/proc/self/exe", &by_link))
		err(1, "/proc/self/exe");
	same = !stat(path, &by_name) && by_name.st_ino == by_link.st_ino && by_name.st_dev == by_link.st_dev;
	printf("  exe: %s, same file: %d\n", path, same);
}

static void print_auxiliary_vector(void)
{
	printf("  execfn: %s\n", (const char *)getauxval(AT_EXECFN));
	printf("  own entry: %d, own headers: %d, interpreter: %d, vdso: %d, secure: %lu\n",
	       getauxval(AT_ENTRY) == (unsigned long)_start,
	       getauxval(AT_PHDR) == (unsigned long)&__ehdr_start + __ehdr_start.e_phoff,
	       getauxval(AT_BASE) != 0, getauxval(AT_SYSINFO_EHDR) != 0, getauxval(AT_SECURE));
}

static void print_stack_protection(void)
{
	FILE *maps = must_open("/proc/self/maps");
	char line[PATH_MAX + 128];

	while (fgets(line, sizeof(line), maps))
		if (strstr(line, "[stack]"))
			printf("  stack:%.5s\n", strchr(line, ' '));
	fclose(maps);
}

int main(int argc, char **argv)
{
	const char *action = argc > 1 ? argv[1] : "";
	bool removes = strcmp(action, "unlink") == 0, renames = strcmp(action, "rename") == 0;

	if ((removes && unlink(argv[0])) || (renames && rename(argv[0], "renamed")))
		err(1, "%s", action);
	print_executable();
	print_auxiliary_vector();
	print_stack_protection();
	print_file("/proc/self/comm");
	print_file("/proc/self/cmdline");
	if (removes || renames || strcmp(action, "again") == 0) {
		fflush(stdout);
		execl("/proc/self/exe", "second", NULL);
		err(1, "cannot start again");
	}
	return 0;
}
