/* A journal's directory and its list of steps on disk. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/random.h>

#include "base/cleanup.h"
#include "base/resolve.h"
#include "base/tree.h"
#include "changes/journal.h"

#define HEADER "ukrun journal 1 "

static const char *const phase_names[] = {
	[PHASE_NONE] = "draft",        [PHASE_PREPARED] = "prepared",   [PHASE_PLACED] = "placed",
	[PHASE_SWITCHED] = "switched", [PHASE_REVERTING] = "reverting", [PHASE_REVERTED] = "reverted",
};

/* The list goes first, so that no one finds it without its files. */
int journal_remove(const struct review *review, const char *name)
{
	AUTO_FREE char *path = path_join(review->sandbox->path, name);
	AUTO_CLOSE int dir = disk_open(path, O_PATH | O_DIRECTORY);

	if (dir < 0)
		return dir == -ENOENT ? 0 : dir;
	for (size_t i = 0; i < ARRAY_SIZE(phase_names); i++)
		if (faccessat(dir, phase_names[i], F_OK, 0) == 0 && unlinkat(dir, phase_names[i], 0) < 0)
			return last_error();
	return tree_remove(path);
}

/* Commands that only share the sandbox may find the same interrupted journal, so it has a lock. */
static int open_directory(struct journal *journal, const struct review *review, const char *name)
{
	AUTO_CLOSE int dir = -1;
	struct stat held, named;

	*journal =
		(struct journal){.review = review, .path = path_join(review->sandbox->path, name), .dir = -1};
	dir = disk_open(journal->path, O_RDONLY | O_DIRECTORY);
	if (dir < 0 || flock(dir, LOCK_EX) < 0)
		return dir < 0 ? dir : last_error();
	if (fstat(dir, &held) < 0 || stat(journal->path, &named) < 0 || held.st_ino != named.st_ino)
		return -ENOENT;
	journal->dir = take_fd(&dir);
	return 0;
}

int journal_create(struct journal *journal, const struct review *review)
{
	int err = or_errno(mkdirat(review->sandbox->dir, JOURNAL_UNDER_WAY, 0700));

	if (!err)
		err = open_directory(journal, review, JOURNAL_UNDER_WAY);
	journal->progress.title = "Saving files";
	return err ? err : or_errno(getentropy(&journal->token, sizeof(journal->token)));
}

int journal_write(struct journal *journal)
{
	AUTO_BUFFER struct buffer text = {.limit = SIZE_MAX / 4};
	AUTO_CLOSE int fd = -1;
	int err;

	buffer_printf(&text, HEADER "%" PRIx64 " %" PRId64 " %zu%c", journal->token, journal->last_run,
		      journal->count, 0);
	for (size_t i = 0; i < journal->count; i++) {
		const struct step *step = journal->steps[i];
		const struct store_version *old = &step->before;

		buffer_printf(&text,
			      "%u %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %u %zu %s%c",
			      step->flags, old->ino, old->mode, old->size, old->mtime, old->ctime,
			      step->after, step->anchor, step->path, 0);
	}
	err = disk_write(&text, journal->dir, phase_names[PHASE_NONE]);
	fd = err ? err : or_errno(openat(journal->dir, phase_names[PHASE_NONE], O_RDONLY | O_CLOEXEC));
	if (fd < 0 || fsync(fd) < 0 || fsync(journal->review->sandbox->dir) < 0)
		return fd < 0 ? fd : last_error();
	return 0;
}

int journal_enter(struct journal *journal, enum phase phase)
{
	if (renameat(journal->dir, phase_names[journal->phase], journal->dir, phase_names[phase]) < 0)
		return last_error();
	journal->phase = phase;
	return or_errno(fsync(journal->dir));
}

static int parse_step(struct journal *journal, const char *record)
{
	struct store_version old;
	struct step *step;
	unsigned flags, after;
	size_t anchor;
	int start = 0;

	if (sscanf(record, "%u %" SCNd64 " %" SCNd64 " %" SCNd64 " %" SCNd64 " %" SCNd64 " %u %zu %n", &flags,
		   &old.ino, &old.mode, &old.size, &old.mtime, &old.ctime, &after, &anchor, &start) != 8 ||
	    record[start] != '/' || anchor >= strlen(record + start))
		return -EIO;
	step = journal_append(journal, record + start, flags);
	step->before = old;
	step->after = after;
	step->anchor = anchor;
	return 0;
}

static int parse(struct journal *journal, const struct buffer *text)
{
	size_t count;
	int err = 0;

	if (sscanf(text->data, HEADER "%" SCNx64 " %" SCNd64 " %zu", &journal->token, &journal->last_run,
		   &count) != 3)
		return -EIO;
	for (size_t at = strlen(text->data) + 1; !err && at < text->size; at += strlen(text->data + at) + 1)
		err = parse_step(journal, text->data + at);
	return err || (journal->count == count && !text->data[text->size - 1]) ? err : -EIO;
}

int journal_load(struct journal *journal, const struct review *review, const char *name)
{
	int err = open_directory(journal, review, name);

	for (enum phase phase = PHASE_PREPARED; !err && phase <= PHASE_REVERTED; phase++) {
		AUTO_BUFFER struct buffer text = {.limit = SIZE_MAX / 4};

		if (buffer_read_file(&text, journal->dir, phase_names[phase]) == -ENOENT)
			continue;
		journal->phase = phase;
		return text.error ? text.error : parse(journal, &text);
	}
	return err;
}
