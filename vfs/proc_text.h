/* The files of /proc/PID whose host versions would show host paths, or ukrun itself. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

struct proc_text {
	const char *name;
	bool from_host; /* otherwise `host` is empty */
	void (*write)(char *host, struct buffer *text);
};

/* NULL if the host's file of that name will do. */
const struct proc_text *proc_text_find(const char *name);
