#pragma once

#include <stdbool.h>

/* Names the program that starts each line: "ukrun" unless set. */
void message_set_program(const char *name);

/* Text that follows the name until further notice, such as "FILE:LINE: ". The caller keeps it. */
void message_set_place(const char *text);
const char *message_place(void);

/* Silences notice(), for --quiet. */
void message_set_quiet(bool quiet);

/*
 * Writes one line to standard error in one write. Control characters and invalid UTF-8 in the result are
 * escaped, so arguments may hold a guest's text. Keeps errno.
 */
void message(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A message that the user did not ask for and that reports no failure. */
void notice(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* For our own mistakes only, never a guest's. Aborting the supervisor kills every guest. */
#define invariant(condition) ((condition) ? (void)0 : invariant_broken(#condition, __FILE__, __LINE__))
_Noreturn void invariant_broken(const char *condition, const char *file, int line);
