/*
 * Brings what the sandbox has staged into the host's index. Only paths, modes and ids cross over: a cached
 * time or an assume-unchanged flag could hide a file from the host's `git status`.
 */
#include <fcntl.h>

#include "base/cleanup.h"
#include "changes/import.h"

static bool same_entry(const git_index_entry *a, const git_index_entry *b)
{
	return a && b ? a->mode == b->mode && git_oid_equal(&a->id, &b->id) : a == b;
}

static const git_index_entry *find(git_index *index, const char *path)
{
	return git_index_get_bypath(index, path, 0);
}

static int read_commit(const struct import *import, git_index **index)
{
	AUTO_GIT(commit) git_commit *commit = NULL;
	AUTO_GIT(tree) git_tree *tree = NULL;

	if (git_index_new(index) < 0)
		return -ENOMEM;
	if (git_oid_is_zero(&import->from))
		return 0;
	if (git_commit_lookup(&commit, import->objects.repository, &import->from) < 0 ||
	    git_commit_tree(&tree, commit) < 0)
		return -EBADMSG;
	return git_index_read_tree(*index, tree) < 0 ? -EBADMSG : 0;
}

/*
 * `base` is NULL if the sandbox started from the host's present index. Otherwise the host may have staged
 * or committed since, and its entry stands unless ours is news.
 */
static bool is_news(const struct import *import, git_index *base, const char *path,
		    const git_index_entry *ours)
{
	if (!base)
		return true;
	return !same_entry(ours, find(base, path)) &&
	       (!git_oid_equal(&import->from, &import->to) ||
		(ours && !objects_on_host(&import->objects, &ours->id)));
}

static int stage_entry(struct import *import, const git_index_entry *ours)
{
	git_index_entry entry = {.path = ours->path, .mode = ours->mode, .id = ours->id};

	entry.flags_extended = ours->flags_extended & GIT_INDEX_ENTRY_INTENT_TO_ADD;
	if (buffer_append(&import->staged, &entry, sizeof(entry)))
		return import->staged.error;
	return entry.mode == GIT_FILEMODE_COMMIT ? 0
						 : objects_want(&import->objects, &entry.id, GIT_OBJECT_BLOB);
}

static int compare(struct import *import, git_index *ours, git_index *host, git_index *base)
{
	int err = 0;

	for (size_t i = 0; !err && i < git_index_entrycount(host); i++) {
		const git_index_entry gone = {.path = git_index_get_byindex(host, i)->path};

		if (!find(ours, gone.path) && is_news(import, base, gone.path, NULL))
			err = buffer_append(&import->staged, &gone, sizeof(gone));
	}
	for (size_t i = 0; !err && i < git_index_entrycount(ours); i++) {
		const git_index_entry *entry = git_index_get_byindex(ours, i);

		if (!same_entry(entry, find(host, entry->path)) && is_news(import, base, entry->path, entry))
			err = stage_entry(import, entry);
	}
	return err;
}

int import_plan_index(struct import *import)
{
	const struct review *review = import->ours.review;
	AUTO_GIT(index) git_index *base = NULL;
	AUTO_SHOWN struct shown file = {0};
	int err = shown_below(review, &import->ours.git_dir, "index", &file);
	git_index *ours, *host;

	if (err || !file.id || !S_ISREG(file.is.mode))
		return err;
	ours = checkout_index(review, import->checkout, SIDE_SANDBOX);
	host = checkout_index(review, import->checkout, SIDE_HOST);
	import->loses_index = !ours || !host || git_index_has_conflicts(host);
	if (import->loses_index)
		return 0;
	if (git_index_has_conflicts(ours))
		return -EINPROGRESS;
	import->staged.limit = SIZE_MAX / 4;
	err = objects_open(&import->objects);
	if (!err && !import_is_based_on_host(import, "index"))
		err = read_commit(import, &base);
	return err ? err : compare(import, ours, host, base);
}

int import_write_index(const struct import *import, const struct shown *host_index, const char *path)
{
	const git_index_entry *entries = (const git_index_entry *)import->staged.data;
	AUTO_CLOSE int from = host_index->is.mode ? shown_open(import->ours.review, host_index) : -1;
	AUTO_CLOSE int copy = host_index->is.mode ? disk_copy(from, AT_FDCWD, path) : -1;
	AUTO_GIT(index) git_index *index = NULL;
	int result;

	if (host_index->is.mode && copy < 0)
		return copy;
	errno = 0;
	result = git_index_open(&index, path);
	/* libgit2 refuses a path with ".." or ".git" in it, and such an entry is simply left out. */
	for (size_t i = 0; result >= 0 && i < import->staged.size / sizeof(*entries); i++) {
		if (entries[i].mode)
			git_index_add(index, &entries[i]);
		else
			git_index_remove(index, entries[i].path, 0);
	}
	return git_errno(result < 0 ? result : git_index_write(index));
}

bool index_files_agree(const char *one, const char *other)
{
	AUTO_GIT(index) git_index *a = NULL, *b = NULL;

	git_start();
	if (git_index_open(&a, one) < 0 || git_index_open(&b, other) < 0 ||
	    git_index_entrycount(a) != git_index_entrycount(b))
		return false;
	for (size_t i = 0; i < git_index_entrycount(a); i++) {
		const git_index_entry *entry = git_index_get_byindex(a, i);

		if (!same_entry(entry, find(b, entry->path)))
			return false;
	}
	return true;
}
