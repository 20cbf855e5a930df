#pragma once

#include <stddef.h>

#include "base/buffer.h"

/* Appends bytes so that a terminal shows them and obeys none: what is not printable UTF-8 becomes \xNN. */
void text_append_printable(struct buffer *out, const char *bytes, size_t size);
