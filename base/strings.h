/*
 * Strings and lists of them, for the process that reads the command line. Without memory these end it with
 * status 125, so the supervisor, which owes its guests an errno instead, must not call them.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define AUTO_STRINGS __attribute__((cleanup(strings_free)))

/* Owns its items. */
struct strings {
	char **items; /* NULL while empty; otherwise items[count] is NULL */
	size_t count;
};

/* Returns `allocation`, unless it is NULL. */
void *must_allocate(void *allocation) __attribute__((returns_nonnull));

char *string_copy(const char *string) __attribute__((returns_nonnull));
char *string_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

void strings_add(struct strings *list, const char *string);
void strings_take(struct strings *list, char *string);
bool strings_contain(const struct strings *list, const char *string);
void strings_sort(struct strings *list); /* and drops repeats */
void strings_free(struct strings *list);

/* The pieces of `text` between any of `separators`, without the empty ones. NULL has none. */
struct strings strings_split(const char *text, const char *separators);
