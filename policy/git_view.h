/* What a guest's git is given at the start of a run. No git runs for it. */
#pragma once

#include "policy/view.h"

/* The user's settings, as files that are made when a guest first looks at one, and as variables. */
void view_add_git_settings(struct view *view, struct strings *environment);

/* A guest has no keys, and only a variable outranks the settings of a repository. */
void view_stop_git_signing(const struct view *view, const struct strings *git_dirs,
			   struct strings *environment);
