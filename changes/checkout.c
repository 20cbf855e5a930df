#include "changes/checkout.h"

#include <utlist.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/resolve.h"
#include "policy/repository.h"

static struct checkout *append(struct checkout **list, const char *work_tree, const char *git_dir,
			       const char *common)
{
	struct checkout *checkout = must_allocate(calloc(1, sizeof(*checkout)));

	checkout->work_tree = string_copy(work_tree);
	checkout->git_dir = string_copy(git_dir);
	checkout->common = string_copy(common);
	LL_APPEND(*list, checkout);
	return checkout;
}

/* A sandbox shows no other git directories, and a work tree that shares one's refs has no say in them. */
static bool is_within_reach(const struct review *review, const struct checkout *list, const char *common)
{
	for (const struct checkout *other = list; other; other = other->next)
		if (strcmp(other->common, common) == 0)
			return false;
	return path_below(common, review->policy->workspace) || (list && path_below(common, list->common));
}

struct checkout *checkouts_add(const struct review *review, struct checkout **list, const char *directory)
{
	AUTO_STRINGS struct strings dirs = {0};

	for (struct checkout *known = *list; known; known = known->next)
		if (strcmp(known->work_tree, directory) == 0)
			return known;
	dirs = repository_verified_dirs(directory);
	if (!dirs.count || (strcmp(directory, review->policy->workspace) != 0 &&
			    !is_within_reach(review, *list, dirs.items[0])))
		return NULL;
	return append(list, directory, dirs.items[dirs.count - 1], dirs.items[0]);
}

static int add_path(const git_config_entry *entry, void *paths)
{
	if (entry->value)
		strings_add(paths, entry->value);
	return 0;
}

static void add_submodules(const struct review *review, struct checkout **list, const char *work_tree)
{
	AUTO_FREE char *file = path_join(work_tree, ".gitmodules");
	AUTO_GIT(config) git_config *modules = NULL;
	AUTO_STRINGS struct strings paths = {0};
	struct store_version version;

	if (disk_look(file, &version, NULL) || !S_ISREG(version.mode))
		return;
	git_start();
	if (git_config_open_ondisk(&modules, file) == 0)
		git_config_foreach_match(modules, "^submodule\\..*\\.path$", add_path, &paths);
	for (size_t i = 0; i < paths.count; i++) {
		AUTO_FREE char *joined = path_join(work_tree, paths.items[i]);
		AUTO_FREE char *directory = path_resolve_on_host(joined);

		if (path_below(directory, work_tree))
			checkouts_add(review, list, directory);
	}
}

static int add_new(const struct review *review, struct checkout **list)
{
	AUTO_FREE char *git_dir = path_join(review->policy->workspace, ".git");
	AUTO_FREE char *head = path_join(git_dir, "HEAD");
	AUTO_SHOWN struct shown host = {0}, ours = {0};
	int err = shown_on_host(review, git_dir, &host);

	if (!err && !host.is.mode)
		err = shown_at(review, head, &ours);
	if (S_ISREG(ours.is.mode))
		append(list, review->policy->workspace, git_dir, git_dir)->is_new = true;
	return err;
}

int checkouts_find(const struct review *review, struct checkout **list)
{
	if (!checkouts_add(review, list, review->policy->workspace))
		return add_new(review, list);
	for (const struct checkout *checkout = *list; checkout; checkout = checkout->next)
		add_submodules(review, list, checkout->work_tree);
	return 0;
}

void checkouts_free(struct checkout *list)
{
	while (list) {
		AUTO_FREE struct checkout *checkout = list;

		list = list->next;
		git_index_free(checkout->indexes[SIDE_HOST]);
		git_index_free(checkout->indexes[SIDE_SANDBOX]);
		free(checkout->work_tree);
		free(checkout->git_dir);
		free(checkout->common);
	}
}

static git_index *read_index(const struct review *review, const struct shown *file)
{
	AUTO_FREE char *path = S_ISREG(file->is.mode) ? shown_data_path(review, file) : NULL;
	git_index *index = NULL;

	git_start();
	return git_index_open(&index, path) == 0 ? index : NULL;
}

git_index *checkout_index(const struct review *review, struct checkout *checkout, enum side side)
{
	AUTO_FREE char *path = NULL;
	AUTO_SHOWN struct shown file = {0};

	if (checkout->tried[side])
		return checkout->indexes[side];
	checkout->tried[side] = true;
	path = path_join(checkout->git_dir, "index");
	if ((side == SIDE_HOST ? shown_on_host : shown_at)(review, path, &file) == 0)
		checkout->indexes[side] = read_index(review, &file);
	return checkout->indexes[side];
}

static const git_index_entry *find_entry(const struct review *review, struct checkout *list, const char *path,
					 enum side side)
{
	struct checkout *innermost = NULL;
	git_index *index;

	for (; list; list = list->next)
		if (path_below(path, list->work_tree) &&
		    (!innermost || path_below(list->work_tree, innermost->work_tree)))
			innermost = list;
	index = innermost ? checkout_index(review, innermost, side) : NULL;
	return index ? git_index_get_bypath(index, path_below(path, innermost->work_tree), 0) : NULL;
}

bool checkouts_track_name(const struct review *review, struct checkout *list, const char *path)
{
	return find_entry(review, list, path, SIDE_SANDBOX) || find_entry(review, list, path, SIDE_HOST);
}

bool checkouts_track_content(const struct review *review, struct checkout *list, const struct shown *file)
{
	const git_index_entry *entry = find_entry(review, list, file->source, SIDE_HOST);
	AUTO_BUFFER struct buffer content = {0};
	git_oid id;

	return entry && shown_read(review, file, &content) == 0 &&
	       git_odb_hash(&id, content.data, content.size, GIT_OBJECT_BLOB) == 0 &&
	       git_oid_equal(&id, &entry->id);
}
