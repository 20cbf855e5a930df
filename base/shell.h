/* Words for a command line that the user may paste into any POSIX shell. */
#pragma once

#include "base/buffer.h"

/* Appends printable text that a shell reads as exactly `word`. A final newline needs $'...', of POSIX 2024.
 */
void shell_append_word(struct buffer *out, const char *word);

/* The same, for the caller to free. Allocates as base/strings.h does. */
char *shell_word(const char *word) __attribute__((returns_nonnull));
