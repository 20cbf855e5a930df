/* It reads HEAD and refs itself, since a run must not load libgit2. Whatever it cannot read, it leaves alone.
 */
#include "vfs/stale_git.h"

#include "base/cleanup.h"
#include "base/message.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/file_rules.h"
#include "store/forget.h"
#include "store/git_index.h"
#include "store/walk.h"
#include "vfs/cover.h"
#include "vfs/layer.h"
#include "vfs/stale_version.h"

#define INDEX "index"
#define PARKED_INDEX "index.parked"
#define SYMBOLIC "ref: "

enum side {
	HOST,
	SANDBOX
};

struct head {
	struct buffer text;   /* of the HEAD file */
	struct buffer commit; /* "-" on a branch that has none */
};

static void head_free(struct head *head)
{
	buffer_free(&head->text);
	buffer_free(&head->commit);
}

static const char *directory_of(const struct node *node)
{
	return node->parent->inode->row.origin;
}

/* The part of the path after its git directory and a slash, or NULL. */
static const char *inside_git(const char *path)
{
	const struct file_rules *rules = vfs.policy->files;
	const char *rest = NULL;

	for (const char *at = path; !rest && (at = strstr(at, "/.git")); at++)
		if (at[5] == '/' || !at[5])
			rest = at + 5 + (at[5] == '/');
	for (size_t i = 0; !rest && rules && i < rules->git_dirs.count; i++)
		rest = path_below(path, rules->git_dirs.items[i]);
	return rest;
}

bool git_holds(const char *directory)
{
	return inside_git(directory) != NULL;
}

/* Where `name` starts as a whole step of a path inside a git directory, or NULL. A submodule's lies deeper.
 */
static const char *find_step(const char *path, const char *name)
{
	size_t length = strlen(name);

	for (const char *at = inside_git(path); at && (at = strstr(at, name)); at++)
		if (at[-1] == '/' && (at[length] == '/' || !at[length]))
			return at;
	return NULL;
}

bool git_is_index(const struct node *node)
{
	return strcmp(node->name, INDEX) == 0 && git_holds(directory_of(node)) &&
	       !find_step(directory_of(node), "refs");
}

static int read_file(enum side side, const char *directory, const char *name, struct buffer *text)
{
	AUTO_VERSIONS struct versions file = {0};
	struct store_node copy = {0};
	int result = versions_look(&file, host_source(directory), directory, name);

	if (!result && side == SANDBOX)
		result = store_find(vfs.store, STORE_HOST_ROOT, file.path.text.data, &copy);
	if (result == STORE_NODE && !(copy.flags & STORE_UNCHANGED))
		result = versions_read_copy(&copy, text);
	else if (result == STORE_NODE || result == STORE_NO_ENTRY)
		result = versions_read_host(&file, text);
	store_node_free(&copy);
	if (result == STORE_WHITEOUT || (!result && !text->size))
		return -ENOENT;
	return result;
}

static int append_line(struct buffer *out, const char *text)
{
	return buffer_append(out, text, strcspn(text, "\r\n"));
}

static int read_packed_ref(enum side side, const char *directory, const char *name, struct buffer *commit)
{
	AUTO_BUFFER struct buffer packed = {0}, ending = {0};
	int err = buffer_printf(&ending, " %s\n", name);
	const char *end, *start;

	if (!err)
		err = read_file(side, directory, "packed-refs", &packed);
	end = err ? NULL : strstr(packed.data, ending.data);
	if (!end)
		return err ? err : -ENOENT;
	for (start = end; start > packed.data && start[-1] != '\n';)
		start--;
	return buffer_append(commit, start, end - start);
}

static int read_ref(enum side side, const char *directory, const char *name, struct buffer *commit)
{
	AUTO_BUFFER struct buffer loose = {0};
	int err;

	/* The name may be a guest's. */
	if (!path_below(name, "refs") || strstr(name, ".."))
		return -EINVAL;
	err = read_file(side, directory, name, &loose);
	if (err != -ENOENT)
		return err ? err : append_line(commit, loose.data);
	err = read_packed_ref(side, directory, name, commit);
	return err == -ENOENT ? buffer_append_string(commit, "-") : err;
}

static int read_head(enum side side, const char *directory, struct head *head)
{
	/* A linked work tree has a HEAD of its own, and the branches of the directory above. */
	const char *linked = find_step(directory, "worktrees");
	AUTO_FREE char *common =
		strndup(directory, linked ? (size_t)(linked - 1 - directory) : strlen(directory));
	AUTO_BUFFER struct buffer file = {0};
	int err = common ? read_file(side, directory, "HEAD", &file) : -ENOMEM;

	if (!err)
		err = append_line(&head->text, file.data);
	if (err || !head->text.size)
		return err ? err : -EINVAL;
	if (!text_starts_with(head->text.data, SYMBOLIC))
		return buffer_append_string(&head->commit, head->text.data);
	return read_ref(side, common, head->text.data + strlen(SYMBOLIC), &head->commit);
}

static bool are_equal(const struct buffer *a, const struct buffer *b)
{
	return a->size && a->size == b->size && memcmp(a->data, b->data, a->size) == 0;
}

/* The host's commit when a guest wrote the index that is now called `name`. */
static int recall_head(const struct node *index, const char *name, struct buffer *commit)
{
	AUTO_BUFFER struct buffer path = {0};
	int err = buffer_printf(&path, "%s/%s", directory_of(index), name);

	return err ? err : store_get_index_head(vfs.store, path.data, commit);
}

static int record_head(const struct node *index, const char *name, const struct buffer *commit)
{
	AUTO_BUFFER struct buffer path = {0};
	int err = buffer_printf(&path, "%s/%s", directory_of(index), name);

	return err ? err : store_put_index_head(vfs.store, path.data, commit->data);
}

int git_note_index(const struct node *index)
{
	__attribute__((cleanup(head_free))) struct head host = {0};

	return read_head(HOST, directory_of(index), &host) ? 0 : record_head(index, INDEX, &host.commit);
}

static int64_t find_parked(const struct node *index)
{
	struct store_node row = {0};
	int entry = store_lookup(vfs.store, index->parent->inode->row.id, PARKED_INDEX, &row);

	store_node_free(&row);
	return entry == STORE_NODE && S_ISREG(row.mode) ? row.id : 0;
}

static void warn_of_divergence(const struct node *index)
{
	static bool warned;

	if (!warned)
		notice("the host has moved to another commit in %s, and the sandbox keeps its own, so git "
		       "takes the host's newer files for edits; join them with `ukctl apply`, or follow the "
		       "host with `ukctl discard`",
		       directory_of(index));
	warned = true;
}

/* The host's index changes at every `git status`, so only a move of its HEAD makes the sandbox's stale. */
static enum repair review_index(const struct node *index)
{
	__attribute__((cleanup(head_free))) struct head host = {0}, sandbox = {0};
	AUTO_BUFFER struct buffer written_at = {0}, parked_at = {0};
	bool has_own = index->inode && !recall_head(index, INDEX, &written_at);
	bool has_parked = find_parked(index) && !recall_head(index, PARKED_INDEX, &parked_at);

	if ((index->inode ? !has_own : !has_parked) || read_head(HOST, directory_of(index), &host) ||
	    are_equal(&written_at, &host.commit) || read_head(SANDBOX, directory_of(index), &sandbox))
		return REPAIR_NOTHING;
	if (are_equal(&host.commit, &sandbox.commit))
		return has_own ? REPAIR_PARK_INDEX : REPAIR_NOTHING;
	/* The host is back on a branch to which the sandbox has added commits. */
	if (are_equal(&parked_at, &host.commit) && are_equal(&host.text, &sandbox.text))
		return REPAIR_UNPARK_INDEX;
	warn_of_divergence(index);
	return REPAIR_NOTHING;
}

int git_park_index(struct node *index)
{
	AUTO_BUFFER struct buffer written_at = {0}, path = {0};
	int64_t parent = index->parent->inode->row.id;
	int err = recall_head(index, INDEX, &written_at);

	if (!err)
		err = record_head(index, PARKED_INDEX, &written_at);
	if (!err)
		err = store_forget(vfs.store, parent, PARKED_INDEX);
	if (!err)
		err = store_put_entry(vfs.store, parent, PARKED_INDEX, index->inode->row.id);
	if (!err)
		err = store_delete_entry(vfs.store, parent, INDEX);
	if (!err)
		err = buffer_printf(&path, "%s/" INDEX, directory_of(index));
	return err ? err : store_uncover(vfs.store, path.data, false);
}

int git_unpark_index(struct node *index)
{
	int64_t parent = index->parent->inode->row.id, parked = find_parked(index);
	int result = index->inode ? layer_drop_link(index) : cover_host_file(index, false);

	if (result >= 0)
		result = parked ? store_put_entry(vfs.store, parent, INDEX, parked) : -EIO;
	if (!result)
		result = store_delete_entry(vfs.store, parent, PARKED_INDEX);
	return result ? result : git_note_index(index);
}

/* `git gc` moves a loose ref into packed-refs. The sandbox has moved the ref if that holds another commit. */
static bool has_own_packed_ref(const struct versions *ref)
{
	const char *path = ref->path.text.data, *name = find_step(path, "refs");
	AUTO_FREE char *directory = strndup(path, name - 1 - path);
	AUTO_BUFFER struct buffer packed = {0}, covered = {0};
	int err = directory ? read_packed_ref(SANDBOX, directory, name, &packed) : -ENOMEM;

	if (err)
		return err != -ENOENT;
	append_line(&covered, ref->covered_text.data ? ref->covered_text.data : "");
	return !are_equal(&packed, &covered);
}

static enum repair review_ref(const struct node *node)
{
	AUTO_VERSIONS struct versions ref = {0};

	if (versions_look(&ref, node->parent->inode->source, directory_of(node), node->name) ||
	    !S_ISREG(ref.host.mode) || versions_recall(&ref) || !versions_host_changed(&ref) ||
	    versions_host_is_covered(&ref))
		return REPAIR_NOTHING;
	return node->inode || !has_own_packed_ref(&ref) ? REPAIR_SHOW_HOST : REPAIR_NOTHING;
}

/* An object never changes, so it does no harm to show the host's again, and the host's commits need them. */
static enum repair review_objects(const struct node *node)
{
	AUTO_VERSIONS struct versions folder = {0};

	if (versions_look(&folder, node->parent->inode->source, directory_of(node), node->name) ||
	    !S_ISDIR(folder.host.mode) || versions_recall(&folder) || !versions_host_changed(&folder))
		return REPAIR_NOTHING;
	return node->inode ? REPAIR_MERGE : REPAIR_SHOW_HOST;
}

enum repair git_review(const struct node *node)
{
	const char *directory = directory_of(node), *refs = find_step(directory, "refs");
	bool is_file = node->inode && node_type(node) == S_IFREG;

	if (refs)
		return node->whiteout || (is_file && path_below(refs, "refs/remotes")) ? review_ref(node)
										       : REPAIR_NOTHING;
	if (git_is_index(node))
		return is_file || !(node->inode || node->whiteout) ? review_index(node) : REPAIR_NOTHING;
	if (strcmp(node->parent->name, "objects") == 0 &&
	    (node->whiteout || (node->inode && node_is_directory(node) && !node->inode->row.origin)))
		return review_objects(node);
	return REPAIR_NOTHING;
}
