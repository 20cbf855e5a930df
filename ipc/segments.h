/*
 * A segment's memory is a file. Each attachment opens it anew and locks a byte of its own. The lock lasts as
 * long as that open file, and a mapping holds that, so the host's kernel follows fork, exec, exit and munmap.
 */
#pragma once

#include "ipc/object.h"

/* `flags` are shmget's. */
int segment_create_file(const struct object *segment, int flags);
void segment_delete_file(const struct object *segment);

uint64_t segment_pages(const struct object *segment);
uint64_t segment_pages_in_use(const struct object *segment);

bool segment_is_attached(const struct object *segment);

/* Slow, so not for use inside a transaction. */
uint64_t segment_count_attachments(const struct object *segment);
