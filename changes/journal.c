/* Putting a journal together. Nothing here changes the host. */
#include "changes/journal.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/resolve.h"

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

	snprintf(name.text, sizeof(name.text), ".ukrun-%" PRIx64 "-%zu.%s", journal->token, step->number,
		 suffix);
	return name;
}

void journal_free(struct journal *journal)
{
	progress_end(&journal->progress);
	HASH_CLEAR(hh, journal->by_path);
	for (size_t i = 0; i < journal->count; i++) {
		free(journal->steps[i]->path);
		free(journal->steps[i]);
	}
	free(journal->steps);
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

static size_t find_anchor(const struct journal *journal, const char *path)
{
	size_t length = strrchr(path, '/') - path;
	const struct step *parent = journal_find(journal, path, length);

	return !parent || (S_ISDIR(parent->before.mode) && S_ISDIR(parent->after)) ? length : parent->anchor;
}

/* A symlink is saved as a file that holds its text. A content file is shared: no run writes to such a one. */
static int save(const struct journal *journal, const struct shown *file, const char *name)
{
	AUTO_CLOSE int from = -1, to = -1;
	struct store_file content;

	if (file->target)
		return disk_write(&(struct buffer){.data = file->target, .size = strlen(file->target)},
				  journal->dir, name);
	if (!S_ISREG(file->is.mode))
		return 0;
	if (file->id && store_file(journal->review->store, file->content, &content) == 0 &&
	    linkat(content.dir, content.name, journal->dir, name, 0) == 0)
		return 0;
	from = shown_open(journal->review, file);
	to = disk_copy(from, journal->dir, name);
	return to < 0 ? to : 0;
}

int journal_add(struct journal *journal, const char *path, const struct shown *host,
		const struct source *source, unsigned flags)
{
	struct step *step = journal_append(journal, path, flags);
	int err = save(journal, host, step_saved_name(step, "old").text);

	step->before = host->is;
	step->after = source->mode;
	step->anchor = find_anchor(journal, path);
	progress_step(&journal->progress);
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
	int err = 0;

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
