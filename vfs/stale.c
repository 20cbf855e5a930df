#include "vfs/stale.h"

#include "base/cleanup.h"
#include "base/message.h"
#include "base/path.h"
#include "policy/files.h"
#include "store/walk.h"
#include "vfs/layer.h"
#include "vfs/remove.h"
#include "vfs/stale_git.h"
#include "vfs/stale_version.h"

enum repair {
	REPAIR_NOTHING,
	REPAIR_SHOW_HOST, /* drop the entry */
	REPAIR_MERGE,     /* give the directory the host's as its origin */
};

enum {
	WARNINGS_MAX = 3,
	/* Other guests wait while we compare. */
	COMPARED_MAX = 1 << 20,
};

/* The host directory that the node's parent merges, if the layer has the parent. */
static const char *host_directory(const struct node *node)
{
	if (node->mount->rule->kind != MOUNT_COPY_ON_WRITE || node->point || node->detached ||
	    !node->parent->inode)
		return NULL;
	return node->parent->inode->row.origin;
}

static int look(const struct node *node, struct versions *versions)
{
	return versions_look(versions, node->parent->inode->source, host_directory(node), node->name);
}

static enum repair review_unchanged(const struct node *node)
{
	AUTO_VERSIONS struct versions file = {0};

	if (look(node, &file) || versions_recall(&file))
		return REPAIR_NOTHING;
	return versions_host_changed(&file) ? REPAIR_SHOW_HOST : REPAIR_NOTHING;
}

/* The sandbox made this directory. If the host has made one there since, the sandbox has deleted none of it.
 */
static enum repair review_directory(const struct node *node)
{
	AUTO_VERSIONS struct versions folder = {0};

	if (node->mount->rule->public_only || look(node, &folder) || !S_ISDIR(folder.host.mode) ||
	    versions_recall(&folder) || folder.is_covered ||
	    policy_classify_file(vfs.policy, folder.path.text.data, true) & (FILE_SECRET | FILE_DENIED))
		return REPAIR_NOTHING;
	return REPAIR_MERGE;
}

/* An object never changes, so it does no harm to show the host's again, and the host's commits need them. */
static enum repair review_objects(const struct node *node)
{
	AUTO_VERSIONS struct versions folder = {0};

	if (look(node, &folder) || !S_ISDIR(folder.host.mode) || versions_recall(&folder) ||
	    !versions_host_changed(&folder))
		return REPAIR_NOTHING;
	return node->inode ? REPAIR_MERGE : REPAIR_SHOW_HOST;
}

static enum repair diagnose(const struct node *node)
{
	const struct store_node *row = node->inode ? &node->inode->row : NULL;
	enum repair repair = REPAIR_NOTHING;

	if (row && row->flags & STORE_UNCHANGED)
		return review_unchanged(node);
	if (row && S_ISDIR(row->mode) && !row->origin)
		repair = review_directory(node);
	if (repair || !(node->whiteout || (row && S_ISDIR(row->mode) && !row->origin)))
		return repair;
	return git_is_object_directory(node) ? review_objects(node) : REPAIR_NOTHING;
}

static int show_host(struct node *node, const char *path)
{
	int err = layer_drop_link(node);

	if (!err)
		err = store_delete_entry(vfs.store, node->parent->inode->row.id, node->name);
	return err ? err : store_uncover(vfs.store, path, false);
}

static int merge(struct node *directory, const char *path)
{
	struct store_node row = directory->inode->row;

	row.origin = (char *)path;
	return store_put_node(vfs.store, &row);
}

static int carry_out(struct node *node, enum repair repair)
{
	AUTO_HOST_PATH struct host_path path = {0};
	int err = host_locate_name(node, &path);

	if (err)
		return err;
	return repair == REPAIR_MERGE ? merge(node, path.text.data) : show_host(node, path.text.data);
}

int stale_review(struct node *node)
{
	/* On a full disk a lookup must still work, so the first repair that fails is the last. */
	static bool gave_up;
	const char *directory = gave_up ? NULL : host_directory(node);
	enum repair repair = directory ? diagnose(node) : REPAIR_NOTHING;
	int err;

	if (!repair || store_is_writing(vfs.store))
		return 0;
	err = operation_will_write();
	if (err == -VFS_RESTART)
		return err;
	if (!err)
		err = carry_out(node, repair);
	/* A commit of its own, since a restart undoes the operation's. */
	gave_up = store_finish(vfs.store, !err) || err;
	vfs.generation++;
	node->checked = 0;
	if (repair != REPAIR_MERGE)
		remove_node(node);
	return -VFS_RESTART;
}

static bool hides_newer(const struct versions *file, const struct store_node *copy)
{
	if (versions_host_is_covered(file))
		return false;
	return file->host.size > COMPARED_MAX || !versions_copy_is_hosts(file, copy);
}

static void print_warning(const struct versions *file, size_t earlier)
{
	const char *path = file->path.text.data, *workspace = vfs.policy->workspace;
	const char *inside = workspace ? path_below(path, workspace) : NULL;

	if (earlier == WARNINGS_MAX)
		notice("more of the sandbox's copies hide changes on the host; `ukctl status` lists them");
	else
		notice("the host has %s %s, but the sandbox's copy is used; merge with `ukctl sync`, or "
		       "drop the copy with `ukctl discard PATH`",
		       file->host.mode ? "a newer" : "deleted", inside ? inside : path);
}

static void warn_once(const struct versions *file, const struct store_node *copy)
{
	static int64_t warned[WARNINGS_MAX + 1];
	static size_t count;

	for (size_t i = 0; i < count; i++)
		if (warned[i] == copy->id)
			return;
	if (count > WARNINGS_MAX || vfs.policy->quiet || !hides_newer(file, copy))
		return;
	print_warning(file, count);
	warned[count++] = copy->id;
}

void stale_warn(const struct node *node)
{
	AUTO_VERSIONS struct versions file = {0};
	const struct mount *mount = node->mount;
	const char *directory = node->inode ? host_directory(node) : NULL, *workspace = vfs.policy->workspace;
	bool is_gits = directory && git_holds(directory);

	/* Caches in the home directory differ all the time, and no one minds. */
	if (!directory ||
	    (is_gits ? git_is_index(node)
		     : !mount->rule->named && !(workspace && path_below(mount->host, workspace))))
		return;
	if (look(node, &file) || !(file.host.mode || node->inode->row.origin) || versions_recall(&file) ||
	    !versions_host_changed(&file))
		return;
	stale_note_overtaken(node);
	if (!is_gits || strcmp(node->name, "config") == 0)
		warn_once(&file, &node->inode->row);
}
