/* The part of the view that every run has: system directories, private ones and made-up ones. */
#pragma once

#include "policy/view.h"

/* Starts an empty view, and sets its `home` from the absolute path `typed_home`. */
void view_add_system(struct view *view, const char *typed_home);

/* Whether a normal path is in the host's /proc, /sys or /dev, which hold no one's files. */
bool is_kernel_directory(const char *path);
