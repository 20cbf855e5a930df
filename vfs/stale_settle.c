/* The names that this run has changed, and what became of them by its end. */
#include <fcntl.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "store/forget.h"
#include "store/walk.h"
#include "vfs/stale.h"
#include "vfs/stale_git.h"
#include "vfs/stale_version.h"
#include "vfs/watch_sources.h"

enum {
	/* So many changes inside the sandbox's own directories are no passing ones, and need no more notes.
	 */
	OWN_NOTES_MAX = 1024,
	/* Bounds the memory of a guest that makes names without end. Later copies stay, needless or not. */
	NOTES_MAX = 1 << 18,
};

/* What a name shows. All 0 stands for whatever the host has. */
struct state {
	int64_t id; /* -1 for a whiteout */
	int64_t mode, size, mtime;
};

struct note {
	UT_hash_handle hh;
	struct state before;
	bool counts;    /* as a change to the workspace */
	int64_t parent; /* with the name, the key */
	char name[];
};

static struct note *notes;
static bool workspace_changed;

static struct state state_of(const struct store_node *row, bool whiteout, bool with_content)
{
	struct state state = {.id = whiteout ? -1 : 0};
	struct attributes content;
	struct store_file file;

	if (!row || row->flags & STORE_UNCHANGED)
		return state;
	state = (struct state){.id = row->id, .mode = row->mode};
	if (with_content && S_ISREG(row->mode) && !store_file(vfs.store, row->content, &file) &&
	    !attributes_read(file.dir, file.name, 0, &content)) {
		state.size = (int64_t)content.size;
		state.mtime = time_to_ns(content.mtime);
	}
	return state;
}

static bool is_in_workspace(const struct mount *mount)
{
	const char *workspace = vfs.policy->workspace;

	return workspace && (path_below(mount->host, workspace) || git_holds(mount->host));
}

static bool add_note(const struct node *node, bool renamed, bool counts)
{
	size_t length = strlen(node->name), key_size = sizeof(int64_t) + length;
	struct note *note = HASH_COUNT(notes) < NOTES_MAX ? calloc(1, sizeof(*note) + length + 1) : NULL,
		    *known;

	if (!note)
		return false;
	note->parent = node->parent->inode->row.id;
	memcpy(note->name, node->name, length + 1);
	HASH_FIND(hh, notes, &note->parent, key_size, known);
	if (known) {
		known->counts |= counts;
	} else {
		note->before = state_of(node->inode ? &node->inode->row : NULL, node->whiteout, !renamed);
		note->counts = counts;
		HASH_ADD_KEYPTR(hh, notes, &note->parent, key_size, note);
		if (note->hh.tbl)
			return true;
	}
	free(note);
	return known != NULL;
}

int stale_note(const struct node *node, bool renamed)
{
	const struct store_node *parent =
		node->parent && node->parent->inode ? &node->parent->inode->row : NULL;
	bool is_index, counts;

	if (node->mount->rule->kind != MOUNT_COPY_ON_WRITE || node->detached)
		return 0;
	if (!parent || node_is_mount_root(node)) {
		workspace_changed |= renamed && is_in_workspace(node->mount);
		return 0;
	}
	/* Whatever happens in a directory that this run made, the note about that directory tells. */
	if (!parent->origin && store_is_new(vfs.store, parent->id))
		return 0;
	is_index = parent->origin && git_is_index(node);
	counts = !is_index && is_in_workspace(node->mount);
	if (!vfs.sandbox->throw_away && (parent->origin || (counts && !workspace_changed)) &&
	    ((!parent->origin && HASH_COUNT(notes) >= OWN_NOTES_MAX) || !add_note(node, renamed, counts)))
		workspace_changed |= counts;
	return 0;
}

void stale_note_overtaken(const struct node *node)
{
	if (!vfs.sandbox->throw_away)
		add_note(node, false, false);
}

/* A run that joins after this check waits for the writer lock in stale_join(), before it opens any file. */
static bool lock_as_only_run(void)
{
	struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};

	store_finish(vfs.store, true);
	return !store_lock(vfs.store) &&
	       (!vfs.sandbox->joined ||
		(fcntl(vfs.sandbox->runs, F_GETLK, &lock) == 0 && lock.l_type == F_UNLCK));
}

static bool has_more_than_content(const struct versions *file, const struct store_node *copy)
{
	AUTO_BUFFER struct buffer names = {0};

	return state_of(copy, false, true).mtime != time_to_ns(file->host.mtime) ||
	       store_list_xattrs(vfs.store, copy->id, &names) || names.size;
}

static bool is_needless(struct versions *file, const struct store_node *parent, const char *name,
			const struct store_node *copy)
{
	if (!parent->origin || copy->links != 1 || !(S_ISREG(copy->mode) || S_ISLNK(copy->mode)) ||
	    versions_look(file, host_source(parent->origin), parent->origin, name))
		return false;
	if (file->host.mode && (copy->uid != file->host.uid || copy->gid != file->host.gid))
		return false;
	if (!(file->host.mode || copy->origin) || versions_recall(file))
		return false;
	return versions_copy_is_hosts(file, copy) ||
	       (versions_host_changed(file) && versions_copy_is_covered(file, copy));
}

/* A copy with a later time stays until the host's file changes, or make would miss that it was written. */
static int drop_or_mark(const struct versions *file, const struct note *note, struct store_node *copy)
{
	int err;

	if (S_ISREG(copy->mode) && !versions_host_changed(file) && has_more_than_content(file, copy)) {
		copy->flags |= STORE_UNCHANGED;
		return store_put_node(vfs.store, copy);
	}
	err = store_forget(vfs.store, note->parent, note->name);
	return err ? err : store_uncover(vfs.store, file->path.text.data, false);
}

static int settle(const struct note *note, bool alone)
{
	__attribute__((cleanup(store_node_free))) struct store_node row = {0}, parent = {0};
	AUTO_VERSIONS struct versions file = {0};
	int entry = store_lookup(vfs.store, note->parent, note->name, &row);
	struct state after = {0};

	if (entry == STORE_NODE && !store_get_node(vfs.store, note->parent, &parent) &&
	    is_needless(&file, &parent, note->name, &row)) {
		/* Another run may have it open for writing. */
		entry = alone ? drop_or_mark(&file, note, &row) : 0;
	} else if (note->counts && !workspace_changed) {
		after = state_of(entry == STORE_NODE ? &row : NULL, entry == STORE_WHITEOUT,
				 note->before.mtime != 0);
	}
	workspace_changed |= note->counts && memcmp(&after, &note->before, sizeof(after)) != 0;
	return entry < 0 ? entry : 0;
}

void stale_join(void)
{
	store_await_writer(vfs.store);
}

bool stale_settle(void)
{
	/* We take no vfs lock, so the last other thread that uses the store must end first. */
	watch_sources_stop();
	struct note *note = notes;
	bool alone = notes && lock_as_only_run(), changed;
	int err = 0;

	if (!alone)
		store_unlock(vfs.store);
	HASH_CLEAR(hh, notes);
	while (note) {
		struct note *next = note->hh.next;

		if (!err)
			err = settle(note, alone);
		free(note);
		note = next;
	}
	store_finish(vfs.store, !err);
	store_unlock(vfs.store);
	changed = (workspace_changed || err) && !vfs.sandbox->throw_away;
	workspace_changed = false;
	return changed;
}
