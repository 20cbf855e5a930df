#include "changes/apply.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/resolve.h"

static int stage_change(struct journal *journal, const struct change *change)
{
	const struct source source = {change->mode, change->merged, &change->ours};

	return journal_add(journal, change->path, &change->host, &source, change->conflict ? STEP_FORCED : 0);
}

/*
 * What is applied whole leaves the layer in one piece, and a directory with a remainder lets the host show.
 * Adopting a renamed one also records its files as gone from their old place, which may be applied later.
 */
static void release(struct journal *journal, const struct change *change)
{
	const struct shown *ours = &change->ours;
	bool is_renamed = ours->id && ours->source && !shown_is_in_place(ours, change->path);

	if (change->touched && S_ISDIR(ours->is.mode) && (change->partial || is_renamed))
		journal_add_edit(journal, change->path, STEP_ADOPT);
	if (!change->partial && (!change->parent || change->parent->partial))
		journal_add_edit(journal, change->path, STEP_FORGET);
}

int apply_stage(struct journal *journal, const struct change_set *set, struct import *imports)
{
	int err = 0;

	for (size_t i = 0; !err && i < set->count; i++) {
		const struct change *change = set->items[i];

		if (change->selected && change->kind)
			err = stage_change(journal, change);
		release(journal, change);
	}
	for (; !err && imports; imports = imports->next)
		err = import_stage(imports, journal);
	return err;
}

bool unapply_reverses(const struct step *step)
{
	return !(step->flags & (STEP_IN_LAYER | STEP_PERMANENT));
}

static bool has_foreign_file(const struct journal *done, const char *directory)
{
	AUTO_STRINGS struct strings names = {0};

	disk_list(directory, &names);
	for (size_t i = 0; i < names.count; i++) {
		AUTO_FREE char *path = path_join(directory, names.items[i]);

		if (!journal_find(done, path, strlen(path)))
			return true;
	}
	return false;
}

bool unapply_conflicts(const struct journal *done, const struct step *step)
{
	AUTO_FREE char *saved = path_join(done->path, step_saved_name(step, "new").text);

	if (step->flags & STEP_INDEX)
		return !index_files_agree(saved, step->path);
	if (S_ISDIR(step->after) && step->before.mode && !S_ISDIR(step->before.mode) &&
	    has_foreign_file(done, step->path))
		return true;
	return !step_is_intact(done, step);
}

static int stage_reversal(struct journal *journal, const struct journal *done, const struct step *step)
{
	AUTO_FREE char *saved = path_join(done->path, step_saved_name(step, "old").text);
	const struct shown old = {.is.mode = S_IFREG, .source = saved};
	const struct source source = {step->before.mode,
				      .file = step->before.mode && !S_ISDIR(step->before.mode) ? &old : NULL};
	AUTO_SHOWN struct shown host = {0};
	int err = shown_on_host(journal->review, step->path, &host);

	/* The user may have removed the directory that it was in. */
	if (!err && source.mode && !host.is.mode)
		err = journal_add_parents(journal, step->path, STEP_REVERSAL);
	if (err || (!source.mode && !host.is.mode))
		return err;
	return journal_add(journal, step->path, &host, &source, step->flags | STEP_REVERSAL);
}

int unapply_stage(struct journal *journal, const struct journal *done)
{
	int err = 0;

	for (size_t i = 0; !err && i < done->count; i++)
		if (unapply_reverses(done->steps[i]))
			err = stage_reversal(journal, done, done->steps[i]);
	return err;
}
