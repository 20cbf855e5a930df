#include "base/strings.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	EXIT_OUT_OF_MEMORY = 125
};

void *must_allocate(void *allocation)
{
	if (allocation)
		return allocation;
	/* message() would allocate. */
	fputs("ukrun: out of memory\n", stderr);
	_exit(EXIT_OUT_OF_MEMORY);
}

char *string_copy(const char *string)
{
	return must_allocate(strdup(string));
}

char *string_format(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	va_end(arguments);
	return must_allocate(text);
}

void strings_take(struct strings *list, char *string)
{
	list->items = must_allocate(reallocarray(list->items, list->count + 2, sizeof(char *)));
	list->items[list->count++] = string;
	list->items[list->count] = NULL;
}

void strings_add(struct strings *list, const char *string)
{
	strings_take(list, string_copy(string));
}

bool strings_contain(const struct strings *list, const char *string)
{
	for (size_t i = 0; i < list->count; i++)
		if (strcmp(list->items[i], string) == 0)
			return true;
	return false;
}

void strings_free(struct strings *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->items[i]);
	free(list->items);
	*list = (struct strings){0};
}

struct strings strings_split(const char *text, const char *separators)
{
	struct strings pieces = {0};

	while (text && *text) {
		size_t length = strcspn(text, separators);

		if (length)
			strings_take(&pieces, must_allocate(strndup(text, length)));
		text += length ? length : 1;
	}
	return pieces;
}

static int compare(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void strings_sort(struct strings *list)
{
	size_t kept = 1;

	if (!list->count)
		return;
	qsort(list->items, list->count, sizeof(char *), compare);
	for (size_t i = 1; i < list->count; i++) {
		if (strcmp(list->items[kept - 1], list->items[i]) == 0)
			free(list->items[i]);
		else
			list->items[kept++] = list->items[i];
	}
	list->items[kept] = NULL;
	list->count = kept;
}
