#pragma once

#include "cli/ukctl.h"

/* The table of system calls, as `ukctl syscalls --json` prints it: an array of objects, by rising number. */
json_t *ukctl_syscalls_as_json(void);

/* An object's string, or "" if it has none under that key. */
static inline const char *ukctl_text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}
