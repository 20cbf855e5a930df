/* What `ukctl trust` has accepted: in the state directory, trusted/NAME holds a workspace's path, a zero byte
 * and a copy of its policy file. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

enum trust {
	TRUST_NONE,
	TRUST_OUTDATED, /* another content was accepted */
	TRUST_CURRENT,
};

enum trust trust_check(const char *state_dir, const char *workspace, const struct buffer *content);

/* With NULL for `content`, takes the trust back. On failure it has printed the cause and the way out. */
int trust_record(const char *state_dir, const char *workspace, const struct buffer *content);
