/* Builds the journals of apply and unapply. The caller holds the sandbox alone, and runs the journal. */
#pragma once

#include "changes/import.h"
#include "changes/set.h"

/* The selected changes, conflicts too, and the imports. */
int apply_stage(struct journal *journal, const struct change_set *set, struct import *imports);

/* Whether unapply reverses this step of the last apply, and whether the host has changed there since. */
bool unapply_reverses(const struct step *step);
bool unapply_conflicts(const struct journal *done, const struct step *step);

/* Whether the host's later version could not move into the sandbox, which has a later one of its own. */
bool unapply_would_lose(const struct journal *done, const struct step *step);

/*
 * If the apply made a repository, and the host has used it since, taking the apply's part out would break
 * the rest. Then this makes those steps permanent, and returns true.
 */
bool unapply_spare_repository(struct journal *done);

int unapply_stage(struct journal *journal, const struct journal *done);
