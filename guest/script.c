#include "guest/script.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>

static bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

/* Both searches include `last`. */
static char *skip_blanks(char *from, const char *last)
{
	while (from <= last && is_blank(*from))
		from++;
	return from <= last ? from : NULL;
}

static char *find_word_end(char *from, const char *last)
{
	while (from <= last && *from && !is_blank(*from))
		from++;
	return from <= last ? from : NULL;
}

/* A line that is too long may lose part of its argument, but not of its interpreter. */
static char *find_line_end(char *head)
{
	char *last = head + SCRIPT_HEAD_SIZE - 1;
	char *end = memchr(head, '\n', strnlen(head, SCRIPT_HEAD_SIZE));

	if (!end) {
		char *name = skip_blanks(head + 2, last);

		if (!name || !find_word_end(name, last))
			return NULL;
		end = last;
	}
	while (is_blank(end[-1]))
		end--;
	return end;
}

int script_parse(char head[SCRIPT_HEAD_SIZE], struct script_line *line)
{
	char *end = head[0] == '#' && head[1] == '!' ? find_line_end(head) : NULL;
	char *name = end ? skip_blanks(head + 2, end) : NULL;

	if (!name || name == end)
		return -ENOEXEC;
	char *separator = find_word_end(name, end);

	line->interpreter = name;
	line->argument = separator && *separator ? skip_blanks(separator, end) : NULL;
	*end = 0;
	if (line->argument)
		*separator = 0;
	return 0;
}
