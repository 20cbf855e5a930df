#include "changes/apply.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/resolve.h"

static int stage_change(struct journal *journal, const struct change *change)
{
	const struct source source = {change->mode, change->merged, &change->ours};

	return journal_add(journal, change->path, &change->host, &source,
			   (change->conflict ? STEP_FORCED : 0) | (change->merged ? STEP_MERGED : 0));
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

static bool is_built_on(const struct journal *done, const struct step *step)
{
	return unapply_conflicts(done, step) || (S_ISDIR(step->after) && has_foreign_file(done, step->path));
}

bool unapply_spare_repository(struct journal *done)
{
	AUTO_FREE char *git_dir = path_join(done->review->policy->workspace, ".git");
	const struct step *made = journal_find(done, git_dir, strlen(git_dir));
	bool is_used = false;

	if (!made || made->before.mode || !path_is_directory(git_dir))
		return false;
	for (const struct step *step = done->by_path; step && !is_used; step = step->hh.next)
		is_used = path_below(step->path, git_dir) && is_built_on(done, step);
	for (struct step *step = done->by_path; step && is_used; step = step->hh.next)
		if (path_below(step->path, git_dir))
			step->flags |= STEP_PERMANENT;
	return is_used;
}

bool unapply_would_lose(const struct journal *done, const struct step *step)
{
	AUTO_SHOWN struct shown host = {0}, ours = {0};

	if (!unapply_conflicts(done, step))
		return false;
	if (shown_on_host(done->review, step->path, &host) || shown_at(done->review, step->path, &ours))
		return true;
	return host.is.mode && !S_ISDIR(host.is.mode) && (ours.id || !ours.is.mode);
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
