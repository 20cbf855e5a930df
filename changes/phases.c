/* Takes a journal through its phases, from wherever it stands. */
#include <fcntl.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/message.h"
#include "base/resolve.h"
#include "changes/edit.h"
#include "changes/journal.h"
#include "changes/moves.h"

enum {
	/* Beyond this, syncing whole file systems is quicker than syncing each file. */
	FEW_STEPS = 200
};

enum order {
	PARENTS_FIRST,
	CHILDREN_FIRST,
};

static int for_each(struct journal *journal, step_action *action, enum order order, const char *title)
{
	journal->progress.title = title;
	journal->progress.total = journal->count;
	journal->progress.done = 0;
	for (size_t i = 0; i < journal->count; i++) {
		const struct step *step = journal->steps[order == PARENTS_FIRST ? i : journal->count - 1 - i];
		int err = step->flags & STEP_IN_LAYER ? 0 : action(journal, step);

		progress_step(&journal->progress);
		if (err) {
			journal->culprit = journal->culprit ?: step->path;
			return err;
		}
	}
	return 0;
}

static int sync_file_systems(const struct journal *journal)
{
	AUTO_BUFFER struct buffer devices = {0};

	for (const struct step *step = journal->by_path, *last = NULL; step;
	     last = step, step = step->hh.next) {
		bool is_beside_last = last && last->anchor == step->anchor &&
				      !strncmp(last->path, step->path, step->anchor);
		AUTO_CLOSE int fd =
			is_beside_last ? -1 : disk_open_prefix(step->path, step->anchor, O_RDONLY);
		struct stat status;

		if (fd < 0 || fstat(fd, &status) < 0 ||
		    (devices.size && memmem(devices.data, devices.size, &status.st_dev, sizeof(dev_t))))
			continue;
		buffer_append(&devices, &status.st_dev, sizeof(dev_t));
		if (syncfs(fd) < 0)
			return last_error();
	}
	return 0;
}

/* What a phase has done reaches the disk before the journal says so. */
static int advance(struct journal *journal, enum phase phase)
{
	int err;

	if (HASH_COUNT(journal->by_path) <= FEW_STEPS)
		err = for_each(journal, step_sync, PARENTS_FIRST, "Syncing");
	else
		err = journal->phase == PHASE_NONE ? or_errno(syncfs(journal->dir))
						   : sync_file_systems(journal);
	return err ? err : journal_enter(journal, phase);
}

static int64_t last_run(const struct review *review)
{
	AUTO_FREE char *path = path_join(review->sandbox->path, "runs");
	struct store_version runs;

	disk_look(path, &runs, NULL);
	return runs.mtime;
}

static int keep_shown(const struct journal *journal, const struct step *step)
{
	return step->flags & STEP_REVERSAL ? edit_keep(journal->review, step->path, step->after) : 0;
}

/* From here on the sandbox shows the same, however much of the journal the host has seen. */
static int detach_layer(struct journal *journal)
{
	AUTO_MOVES struct moves moves = {.review = journal->review};
	int err = edit_begin(journal->review);

	for (size_t i = 0; !err && i < journal->count; i++) {
		const struct step *step = journal->steps[i];
		AUTO_SHOWN struct shown directory = {0};

		if (step->flags & (STEP_ADOPT | STEP_ADOPT_WHOLE))
			err = shown_at(journal->review, step->path, &directory);
		else if (!(step->flags & STEP_IN_LAYER))
			err = moves_detach(&moves, step->path);
		if (directory.id && S_ISDIR(directory.is.mode) && !shown_is_in_place(&directory, step->path))
			err = edit_copy_tree(journal->review, directory.id);
	}
	if (!err)
		err = for_each(journal, keep_shown, CHILDREN_FIRST, "Returning files to the sandbox");
	return edit_end(journal->review, err);
}

static int prepare(struct journal *journal)
{
	int err = detach_layer(journal);

	journal->last_run = last_run(journal->review);
	if (!err)
		err = journal_write(journal);
	return err ? err : advance(journal, PHASE_PREPARED);
}

static int place(struct journal *journal)
{
	int err = for_each(journal, step_place, PARENTS_FIRST, "Writing files");

	if (!err)
		err = for_each(journal, step_check, PARENTS_FIRST, "Checking files");
	return err ? err : advance(journal, PHASE_PLACED);
}

static int switch_over(struct journal *journal)
{
	int err = for_each(journal, step_take_out, CHILDREN_FIRST, "Removing files");

	if (!err)
		err = for_each(journal, step_put_in, PARENTS_FIRST, "Renaming files");
	return err ? err : advance(journal, PHASE_SWITCHED);
}

static int revert(struct journal *journal)
{
	int err = journal->phase == PHASE_PLACED ? journal_enter(journal, PHASE_REVERTING) : 0;

	if (!err && journal->phase == PHASE_REVERTING)
		err = for_each(journal, step_withdraw, CHILDREN_FIRST, "Undoing");
	if (!err && journal->phase == PHASE_REVERTING)
		err = for_each(journal, step_bring_back, PARENTS_FIRST, "Undoing");
	return err ? err : advance(journal, PHASE_REVERTED);
}

/* Retiring a file and bringing it back has changed its ctime, which must not pass for the user's edit. */
static int renew_base(const struct journal *journal, const struct step *step)
{
	return edit_renew(journal->review, step->path, &step->before);
}

static int set_base(const struct journal *journal, const struct step *step)
{
	return step->flags & STEP_REVERSAL
		       ? edit_rebase(journal->review, step->path, step->flags & STEP_FORCED)
		       : 0;
}

/* For a copy that stays in the layer: what it has gained since builds on what was applied. */
static int advance_base(const struct journal *journal, const struct step *step)
{
	AUTO_SHOWN struct shown copy = {0};
	int err;

	if (step->flags & (STEP_REVERSAL | STEP_MERGED | STEP_GIT_LOCKED))
		return 0;
	err = shown_at(journal->review, step->path, &copy);
	if (err || !copy.id || S_ISDIR(copy.is.mode) || !step_is_intact(journal, step))
		return err;
	return edit_rebase(journal->review, step->path, false);
}

static int drop_applied(const struct journal *journal)
{
	int err = 0;

	for (size_t i = 0; !err && i < journal->count; i++) {
		const struct step *step = journal->steps[i];

		if (step->flags & (STEP_ADOPT | STEP_ADOPT_WHOLE))
			err = edit_adopt(journal->review, step->path, step->flags & STEP_ADOPT_WHOLE);
		else if (step->flags & STEP_FORGET)
			err = edit_forget(journal->review, step->path);
	}
	for (size_t i = journal->count; !err && i-- > 0;)
		if (journal->steps[i]->flags & (STEP_ADOPT | STEP_ADOPT_WHOLE))
			err = edit_prune(journal->review, journal->steps[i]->path);
	return err;
}

static int settle_layer(struct journal *journal)
{
	bool switched = journal->phase == PHASE_SWITCHED;
	int err = edit_begin(journal->review);

	if (!err)
		err = for_each(journal, switched ? set_base : renew_base, PARENTS_FIRST,
			       "Updating the sandbox");
	/* A run since a crash may have built on the layer's copies, so they then stay. */
	if (!err && switched && journal->last_run == last_run(journal->review))
		err = drop_applied(journal);
	else if (!err && switched)
		err = for_each(journal, advance_base, PARENTS_FIRST, "Updating the sandbox");
	return edit_end(journal->review, err);
}

/* An apply's journal takes the place of the one before, and an unapply's uses that up. */
static int file_away(const struct journal *journal)
{
	const struct review *review = journal->review;
	bool has_changed_host = journal->phase == PHASE_SWITCHED && journal->by_path;
	int err = has_changed_host ? journal_remove(review, JOURNAL_DONE) : 0;

	if (err)
		return err;
	if (!has_changed_host || journal->by_path->flags & STEP_REVERSAL)
		return journal_remove(review, JOURNAL_UNDER_WAY);
	return or_errno(
		renameat(review->sandbox->dir, JOURNAL_UNDER_WAY, review->sandbox->dir, JOURNAL_DONE));
}

static int finish(struct journal *journal)
{
	int err = for_each(journal, step_tidy, PARENTS_FIRST, "Tidying up");

	if (!err)
		err = for_each(journal, step_set_mode, CHILDREN_FIRST, "Tidying up");
	if (!err)
		err = settle_layer(journal);
	return err ? err : file_away(journal);
}

int journal_run(struct journal *journal)
{
	int err = journal->phase == PHASE_NONE ? prepare(journal) : 0, later = 0;

	if (!err && journal->phase == PHASE_PREPARED)
		err = place(journal);
	if (!err && journal->phase == PHASE_PLACED)
		err = switch_over(journal);
	if (journal->phase != PHASE_NONE && journal->phase != PHASE_SWITCHED &&
	    journal->phase != PHASE_REVERTED)
		later = revert(journal);
	if (!later && journal->phase != PHASE_NONE)
		later = finish(journal);
	progress_end(&journal->progress);
	return err ? err : later;
}

int changes_recover(const struct review *review)
{
	AUTO_JOURNAL struct journal journal = {0};
	const char *command;
	int err;

	if (review->sandbox->dir < 0 || faccessat(review->sandbox->dir, JOURNAL_UNDER_WAY, F_OK, 0) < 0)
		return 0;
	err = journal_load(&journal, review, JOURNAL_UNDER_WAY);
	if (err == -ENOENT || (!err && journal.phase == PHASE_NONE))
		return 0;
	command = journal.by_path && journal.by_path->flags & STEP_REVERSAL ? "unapply" : "apply";
	if (!err)
		err = journal_run(&journal);
	if (faccessat(review->sandbox->dir, JOURNAL_UNDER_WAY, F_OK, 0) == 0) {
		message("cannot finish the interrupted %s in %s: %s%s%s; mend that and try again", command,
			journal.path, journal.culprit ?: "", journal.culprit ? ": " : "",
			strerror(err ? -err : EIO));
		return err ? err : -EIO;
	}
	notice("%s the interrupted %s", journal.phase == PHASE_SWITCHED ? "completed" : "took back", command);
	return 0;
}
