/* --cpus: the processors to which the supervisor, and so every guest, is held. */
#pragma once

#include <stddef.h>

/* Before the supervisor has threads or children. A `count` of 0 does nothing. */
int cpus_restrict(size_t count);

/* Takes the other processors out of a mask that a guest asks for. */
void cpus_clip(char *mask, size_t size);

/* Lets the calling thread use the other processors again. */
void cpus_release_thread(void);
