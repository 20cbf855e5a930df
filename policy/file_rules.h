/* What policy/files.h judges by: the built-in names, and what the user and the repository add. */
#pragma once

#include "base/strings.h"
#include "policy/patterns.h"

struct file_rules {
	char *base; /* to which patterns are relative */
	char *home;
	struct patterns denied, allowed;
	struct strings git_dirs;   /* the workspace's, whatever they are called */
	struct strings hook_paths; /* protected, with all below them */
};

/*
 * Each is a relative path whose first name starts with a dot, and covers what is below it. Letter case does
 * not count, since some file systems ignore it. The lists end with NULL.
 */
extern const char *const secret_names[];
extern const char *const secret_names_outside_packages[]; /* in the workspace or right in the home */
extern const char *const env_template_suffixes[];
extern const char *const protected_names[];
extern const char *const protected_names_at_home[];
