/* The second wall: capabilities and Landlock. Each call binds the caller and its children for good. */
#pragma once

#include "store/sandbox.h"

/* Drops every capability, and keeps to the host files that the vfs needs. On failure it has printed why. */
int confine_supervisor(const struct sandbox *sandbox);

/* Denies every host file, and as far as the kernel can, every port and every outside process. */
int confine_guest(void);
