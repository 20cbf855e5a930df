/* Turns a planned import into steps of a journal: objects first, so that no ref ever leads nowhere. */
#include <time.h>

#include "base/cleanup.h"
#include "base/resolve.h"
#include "changes/import.h"

static int put(struct journal *journal, const char *path, const struct shown *host, struct source source,
	       unsigned flags)
{
	int err = journal_add_parents(journal, path, flags & STEP_PERMANENT);

	if (host->is.mode && !S_ISREG(host->is.mode))
		return -EEXIST;
	if (host->is.mode)
		source.mode = host->is.mode;
	return err ? err : journal_add(journal, path, host, &source, flags);
}

/* Makes `text` a file of a git directory, or with `append` its end. */
static int put_text(struct journal *journal, const char *directory, const char *name, const char *text,
		    bool append)
{
	AUTO_BUFFER struct buffer content = {.limit = SIZE_MAX / 4};
	AUTO_FREE char *path = path_join(directory, name);
	AUTO_SHOWN struct shown host = {0};
	int err = shown_on_host(journal->review, path, &host);

	if (!err && append && host.is.mode)
		err = shown_read(journal->review, &host, &content);
	if (!err)
		err = buffer_append_string(&content, text);
	return err ? err
		   : put(journal, path, &host, (struct source){S_IFREG | 0644, .data = &content},
			 STEP_GIT_LOCKED);
}

/* Puts a file that libgit2 has written into the journal's directory. */
static int put_made(struct journal *journal, const char *path, const struct shown *host, char *made,
		    mode_t mode, unsigned flags)
{
	const struct shown file = {.is.mode = S_IFREG, .source = made};
	int err = put(journal, path, host, (struct source){S_IFREG | mode, .file = &file}, flags);

	return err ? err : or_errno(unlink(made));
}

static int stage_new_repository(const struct import *import, struct journal *journal)
{
	static const char settings[] =
		"[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = false\n"
		"\tlogallrefupdates = true\n";
	static const char *const directories[] = {"objects/pack/", "refs/heads/", "refs/tags/"};
	int err = put_text(journal, import->checkout->common, "config", settings, false);

	for (size_t i = 0; !err && i < ARRAY_SIZE(directories); i++) {
		AUTO_FREE char *path = string_format("%s/%s", import->checkout->common, directories[i]);

		err = journal_add_parents(journal, path, 0);
	}
	return err;
}

static int stage_objects(const struct import *import, struct journal *journal)
{
	static const char *const suffixes[] = {"pack", "idx"};
	AUTO_FREE char *name = NULL;
	int err = objects_pack(&import->objects, journal->path, &name);

	for (size_t i = 0; !err && name && i < ARRAY_SIZE(suffixes); i++) {
		AUTO_FREE char *made = string_format("%s/%s.%s", journal->path, name, suffixes[i]);
		AUTO_FREE char *path =
			string_format("%s/objects/pack/%s", import->checkout->common, basename(made));
		AUTO_SHOWN struct shown host = {0};

		err = shown_on_host(journal->review, path, &host);
		if (!err)
			err = put_made(journal, path, &host, made, 0444,
				       import->checkout->is_new ? 0 : STEP_PERMANENT);
	}
	return err;
}

static int stage_log(struct journal *journal, const char *directory, const char *name, const git_oid *from,
		     const git_oid *to)
{
	char old[GIT_OID_HEXSZ + 1];
	AUTO_FREE char *file = string_format("logs/%s", name);
	AUTO_FREE char *line = string_format("%s %s ukctl <> %lld +0000\tukctl apply\n",
					     git_oid_tostr(old, sizeof(old), from), git_oid_tostr_s(to),
					     (long long)time(NULL));

	return put_text(journal, directory, file, line, true);
}

static int stage_ref(const struct import *import, struct journal *journal, const struct ref_update *update)
{
	AUTO_FREE char *text = string_format("%s\n", git_oid_tostr_s(&update->to));
	int err = put_text(journal, import->checkout->common, update->target, text, false);
	git_oid now;

	/* The step guards the file from here on, and this covers the time since the plan. */
	if (!err)
		err = refs_lookup(&import->host, update->target, &now);
	if (!err && !git_oid_equal(&now, &update->from))
		err = -ESTALE;
	return err ? err
		   : stage_log(journal, import->checkout->common, update->target, &update->from, &update->to);
}

static int stage_index(const struct import *import, struct journal *journal)
{
	AUTO_FREE char *path = path_join(import->checkout->git_dir, "index");
	AUTO_FREE char *made = path_join(journal->path, "index");
	AUTO_SHOWN struct shown host = {0};
	int err = shown_on_host(journal->review, path, &host);

	if (!err)
		err = import_write_index(import, &host, made);
	return err ? err : put_made(journal, path, &host, made, 0644, STEP_INDEX | STEP_GIT_LOCKED);
}

static int stage_head(const struct import *import, struct journal *journal)
{
	const char *git_dir = import->checkout->git_dir;
	AUTO_FREE char *text = import->head.branch ? string_format("ref: %s\n", import->head.branch)
						   : string_format("%s\n", git_oid_tostr_s(&import->to));
	int err = import->switches ? put_text(journal, git_dir, "HEAD", text, false) : 0;

	if (err || git_oid_is_zero(&import->to) || git_oid_equal(&import->from, &import->to))
		return err;
	return stage_log(journal, git_dir, "HEAD", &import->from, &import->to);
}

static void add_edit(struct journal *journal, const char *directory, const char *name, enum step_flag edit)
{
	AUTO_FREE char *path = path_join(directory, name);

	journal_add_edit(journal, path, edit);
}

/* The objects that the host does not get stay, since the sandbox's other files may refer to them. */
static void release_objects(const struct objects *objects, struct journal *journal)
{
	AUTO_FREE char *top = path_join(objects->checkout->common, "objects");

	journal_add_edit(journal, top, STEP_ADOPT_WHOLE);
	add_edit(journal, top, "info", STEP_FORGET);
	for (size_t i = 0; i < objects->directories.count; i++)
		add_edit(journal, top, objects->directories.items[i], STEP_ADOPT_WHOLE);
	for (size_t i = 0; i < objects->files.count; i++)
		if (objects_supersede(objects, objects->files.items[i]))
			add_edit(journal, top, objects->files.items[i], STEP_FORGET);
}

static void release(const struct import *import, struct journal *journal)
{
	static const char *const shared[] = {"refs", "packed-refs", "logs"};
	static const char *const own[] = {"HEAD",      "index",      "index.parked",  "logs",
					  "ORIG_HEAD", "FETCH_HEAD", "COMMIT_EDITMSG"};
	const struct checkout *checkout = import->checkout;

	journal_add_edit(journal, checkout->common, STEP_ADOPT_WHOLE);
	journal_add_edit(journal, checkout->git_dir, STEP_ADOPT_WHOLE);
	if (checkout->is_new)
		add_edit(journal, checkout->common, "config", STEP_FORGET);
	for (size_t i = 0; i < ARRAY_SIZE(shared); i++)
		add_edit(journal, checkout->common, shared[i], STEP_FORGET);
	for (size_t i = 0; i < ARRAY_SIZE(own); i++)
		add_edit(journal, checkout->git_dir, own[i], STEP_FORGET);
	release_objects(&import->objects, journal);
}

int import_stage(struct import *import, struct journal *journal)
{
	int err;

	if (import->obstacle)
		return 0;
	err = objects_open(&import->objects);
	if (!err && import->checkout->is_new)
		err = stage_new_repository(import, journal);
	if (!err)
		err = stage_objects(import, journal);
	for (const struct ref_update *update = import->updates; !err && update; update = update->next)
		if (strcmp(update->target, "HEAD") != 0)
			err = stage_ref(import, journal, update);
	if (!err && import->staged.size)
		err = stage_index(import, journal);
	if (!err && import->follows)
		err = stage_head(import, journal);
	if (!err)
		release(import, journal);
	return err;
}
