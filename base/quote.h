/* File names in reports, written so that a terminal obeys none of their bytes and a program can read them. */
#pragma once

#include "base/buffer.h"

/* Appends a name as it is, or in double quotes with git's escapes if any of it is not printable UTF-8. */
void quote_append_name(struct buffer *out, const char *name);
