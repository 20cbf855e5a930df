/* Hashes of files. Only ukctl uses these, so that a run loads no libcrypto. A failure gives an empty id. */
#pragma once

#include "changes/entries.h"
#include "changes/shown.h"

struct object_id digest_sha256(const struct review *review, const struct shown *file);

/* Whether a file or symlink, unfiltered, is the blob with that id. No file matches no id. */
bool digest_is_blob(const struct review *review, const struct shown *file, struct object_id id);
