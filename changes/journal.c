/* Putting a journal together. Nothing here changes the host. */
#include "changes/journal.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/resolve.h"
#include "changes/attributes.h"

struct step_name step_saved_name(const struct step *step, const char *suffix)
{
	struct step_name name;

	snprintf(name.text, sizeof(name.text), "%zu.%s", step->number, suffix);
	return name;
}

struct step_name step_temporary_name(const struct journal *journal, const struct step *step,
				     const char *suffix)
{
	struct step_name name;

	snprintf(name.text, sizeof(name.text), JOURNAL_TEMPORARY_PREFIX "%" PRIx64 "-%zu.%s", journal->token,
		 step->number, suffix);
	return name;
}

void journal_show_progress(struct journal *journal, const char *title)
{
	journal->progress.title = title;
	journal->progress.total = journal->count;
	journal->progress.done = 0;
}

static void free_steps(struct journal *journal)
{
	HASH_CLEAR(hh, journal->by_path);
	for (size_t i = 0; i < journal->count; i++) {
		AUTO_FREE struct step *step = journal->steps[i];

		free(step->path);
		free(step->had);
		free(step->gets);
	}
	free(journal->steps);
}

void journal_free(struct journal *journal)
{
	AUTO_FREE struct journal *reversed = journal->reversed;

	progress_end(&journal->progress);
	free_steps(journal);
	if (reversed) {
		free_steps(reversed);
		cleanup_close(&reversed->dir);
	}
	if (!journal->path)
		return;
	cleanup_close(&journal->dir);
	if (journal->dir >= 0 && journal->phase == PHASE_NONE)
		journal_remove(journal->review, basename(journal->path));
	free(journal->path);
}

struct step *journal_append(struct journal *journal, const char *path, unsigned flags)
{
	struct step *step = must_allocate(malloc(sizeof(*step)));

	if (journal->count == journal->capacity) {
		journal->capacity = 2 * journal->capacity + 64;
		journal->steps =
			must_allocate(reallocarray(journal->steps, journal->capacity, sizeof(void *)));
	}
	*step = (struct step){.path = string_copy(path), .number = journal->count, .flags = flags};
	journal->steps[journal->count++] = step;
	if (!(flags & STEP_IN_LAYER)) {
		HASH_ADD_KEYPTR(hh, journal->by_path, step->path, strlen(path), step);
		must_allocate(step->hh.tbl);
	}
	return step;
}

struct step *journal_find(const struct journal *journal, const char *path, size_t length)
{
	struct step *step;

	HASH_FIND(hh, journal->by_path, path, length, step);
	return step;
}

bool step_builds_directory(const struct journal *journal, const struct step *step)
{
	return journal->format > 1 && S_ISDIR(step->after) && !S_ISDIR(step->before.mode);
}

size_t step_find_place(const struct journal *journal, struct step *step)
{
	size_t length = strrchr(step->path, '/') - step->path;
	const struct step *parent = journal_find(journal, step->path, length);

	if (parent && step_builds_directory(journal, parent))
		step->carrier = parent->carrier ?: parent;
	return !parent || (S_ISDIR(parent->before.mode) && S_ISDIR(parent->after)) ? length : parent->anchor;
}

/* A content file is shared, since no run writes to such a one; and so is what the last apply has saved. */
static bool share(const struct journal *journal, const struct shown *file, const char *name)
{
	struct store_file content;

	if (file->id)
		return store_file(journal->review->store, file->content, &content) == 0 &&
		       linkat(content.dir, content.name, journal->dir, name, 0) == 0;
	return journal->reversed && path_below(file->source, journal->review->sandbox->path) &&
	       linkat(AT_FDCWD, file->source, journal->dir, name, 0) == 0;
}

/* A symlink is saved as a file that holds its text. */
static int save(const struct journal *journal, const struct shown *file, const char *name)
{
	AUTO_CLOSE int from = -1, to = -1;

	if (file->target)
		return disk_write(&(struct buffer){.data = file->target, .size = strlen(file->target)},
				  journal->dir, name);
	if (!S_ISREG(file->is.mode) || share(journal, file, name))
		return 0;
	from = shown_open(journal->review, file);
	to = disk_copy(from, journal->dir, name);
	return to < 0 ? to : 0;
}

/*
 * No other name may lead to it. Whoever still has it open may write to it, so it must not be one to which
 * unapply would give privileges.
 */
static bool can_keep_original(const struct journal *journal, const struct step *step,
			      const struct statx *file)
{
	const struct statx *home = &journal->home;

	return S_ISREG(file->stx_mode) && file->stx_nlink == 1 && file->stx_mnt_id == home->stx_mnt_id &&
	       file->stx_dev_major == home->stx_dev_major && file->stx_dev_minor == home->stx_dev_minor &&
	       file->stx_uid == home->stx_uid &&
	       (file->stx_mode & (S_IRUSR | S_ISUID | S_ISGID)) == S_IRUSR &&
	       !attributes_grant_capabilities(step->had);
}

/* No unapply is ever taken back, so it needs no copy of what it replaces. */
static int save_old(const struct journal *journal, struct step *step, const struct shown *host)
{
	struct statx file;
	int err = or_errno(
		statx(AT_FDCWD, step->path, AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_MNT_ID, &file));

	if (!err)
		err = attributes_save(step->path, file.stx_uid, file.stx_gid, &step->had);
	if (err || step->flags & STEP_REVERSAL)
		return err == -ENOENT ? -ESTALE : err;
	if (!can_keep_original(journal, step, &file))
		return save(journal, host, step_saved_name(step, "old").text);
	step->flags |= STEP_KEEPS_ORIGINAL;
	return 0;
}

static int recall_attributes(struct journal *journal, struct step *step)
{
	int err = journal->reversed ? 0 : journal_read_reversed(journal);
	const struct step *done =
		err ? NULL : journal_find(journal->reversed, step->path, strlen(step->path));

	if (done && done->had && (done->before.mode & S_IFMT) == (step->after & S_IFMT))
		step->gets = string_copy(done->had);
	return err;
}

/* A renamed file takes its attributes along. Without its ACL, the mask in its mode would go to its group. */
static int follow_rename(const struct journal *journal, struct step *step, const char *origin)
{
	const struct review *review = journal->review;
	struct stat file;

	if (!origin || (step->before.mode & S_IFMT) == (step->after & S_IFMT) || !review->policy->workspace ||
	    !path_below(origin, review->policy->workspace) || path_below(origin, review->sandbox->path) ||
	    lstat(origin, &file) < 0 || (file.st_mode & S_IFMT) != (step->after & S_IFMT))
		return 0;
	return attributes_save(origin, file.st_uid, file.st_gid, &step->gets);
}

int journal_add(struct journal *journal, const char *path, const struct shown *host,
		const struct source *source, unsigned flags)
{
	struct step *step = journal_append(journal, path, flags & ~STEP_KEEPS_ORIGINAL);
	int err;

	step->before = host->is;
	step->after = source->mode;
	step->anchor = step_find_place(journal, step);
	progress_step(&journal->progress);
	err = host->is.mode ? save_old(journal, step, host) : 0;
	if (!err && flags & STEP_REVERSAL)
		err = recall_attributes(journal, step);
	else if (!err && source->file)
		err = follow_rename(journal, step, source->file->source);
	if (!err && source->data)
		err = disk_write(source->data, journal->dir, step_saved_name(step, "new").text);
	else if (!err && source->file)
		err = save(journal, source->file, step_saved_name(step, "new").text);
	if (err)
		journal->culprit = step->path;
	return err;
}

int journal_add_parents(struct journal *journal, const char *path, unsigned flags)
{
	struct source directory = {.mode = S_IFDIR | 0755};
	const struct step *nearest = journal_find(journal, path, strrchr(path, '/') - path);
	AUTO_CLOSE int existing = nearest ? -1 : disk_open_parent(path);
	int err = 0;

	if (nearest || existing >= 0)
		return 0;
	for (const char *end = path; !err && (end = strchr(end + 1, '/'));) {
		AUTO_FREE char *parent = must_allocate(strndup(path, end - path));
		struct shown host = {0};

		if (journal_find(journal, path, end - path))
			continue;
		err = disk_look(parent, &host.is, NULL);
		if (!err && !host.is.mode)
			err = journal_add(journal, parent, &host, &directory, flags);
		else if (!err && !S_ISDIR(host.is.mode))
			err = -ENOTDIR;
	}
	return err;
}

void journal_add_edit(struct journal *journal, const char *path, enum step_flag edit)
{
	journal_append(journal, path, edit);
}
