/* Where diff and show write a patch: as it is to a file or pipe; on a terminal coloured, paged and harmless.
 */
#pragma once

#include <stdio.h>

#include "changes/patch.h"

struct screen {
	struct patch_writer writer;
	FILE *stream;
	bool has_colour, is_paged;
};

/* The writer points to the screen, so that must stay where it is. */
void screen_open(struct screen *screen, bool may_page);
void screen_close(struct screen *screen);

/* A writer that appends to the buffer. */
struct patch_writer screen_buffer(struct buffer *buffer);
