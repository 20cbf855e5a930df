#include "changes/objects.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <uthash.h>

#include "base/cleanup.h"
#include "base/progress.h"
#include "base/resolve.h"
#include "base/tree.h"

/* A set, which keeps its order and so serves as the queue of a walk too. */
struct object_id {
	git_oid id;
	git_object_t type;
	UT_hash_handle hh;
};

static struct object_id *find_id(struct object_id *set, const git_oid *id)
{
	struct object_id *found;

	HASH_FIND(hh, set, id, sizeof(*id), found);
	return found;
}

static struct object_id *add_id(struct object_id **set, const git_oid *id, git_object_t type)
{
	struct object_id *added = find_id(*set, id) ? NULL : must_allocate(malloc(sizeof(*added)));

	if (!added)
		return NULL;
	*added = (struct object_id){.id = *id, .type = type};
	HASH_ADD(hh, *set, id, sizeof(*id), added);
	must_allocate(added->hh.tbl);
	return added;
}

static void free_ids(struct object_id **set)
{
	struct object_id *next = *set;

	HASH_CLEAR(hh, *set);
	while (next) {
		AUTO_FREE struct object_id *done = next;

		next = done->hh.next;
	}
}

static bool parse_loose_name(const char *file, git_oid *id)
{
	char digits[GIT_OID_HEXSZ];

	if (strlen(file) != GIT_OID_HEXSZ + 1 || file[2] != '/')
		return false;
	memcpy(mempcpy(digits, file, 2), file + 3, GIT_OID_HEXSZ - 2);
	return git_oid_fromstrn(id, digits, GIT_OID_HEXSZ) == 0;
}

static int link_file(struct objects *objects, const struct shown *top, const char *relative)
{
	AUTO_FREE char *link = path_join(objects->links, relative), *data = NULL;
	AUTO_SHOWN struct shown file = {0};
	int err = shown_below(objects->review, top, relative, &file);

	if (err || !file.id || !S_ISREG(file.is.mode))
		return err;
	strings_add(&objects->files, relative);
	if (!parse_loose_name(relative, &(git_oid){0}) && fnmatch("pack/*.pack", relative, 0) &&
	    fnmatch("pack/*.idx", relative, 0))
		return 0;
	data = shown_data_path(objects->review, &file);
	return or_errno(symlink(data, link));
}

static int link_directory(struct objects *objects, const struct shown *top, const char *name)
{
	AUTO_FREE char *path = path_join(objects->links, name);
	AUTO_STRINGS struct strings names = {0};
	AUTO_SHOWN struct shown directory = {0};
	int err;

	if (strcmp(name, "pack") != 0 && fnmatch("[0-9a-f][0-9a-f]", name, 0))
		return 0;
	strings_add(&objects->directories, name);
	err = shown_below(objects->review, top, name, &directory);
	if (!err)
		err = shown_list_layer(objects->review, &directory, &names);
	if (!err)
		err = or_errno(mkdir(path, 0700));
	for (size_t i = 0; !err && i < names.count; i++) {
		AUTO_FREE char *relative = string_format("%s/%s", name, names.items[i]);

		err = link_file(objects, top, relative);
	}
	return err;
}

static int link_layer(struct objects *objects, const char *path)
{
	AUTO_STRINGS struct strings names = {0};
	AUTO_SHOWN struct shown top = {0};
	int err = shown_at(objects->review, path, &top);

	if (!err)
		err = shown_list_layer(objects->review, &top, &names);
	if (err || !names.count)
		return err;
	objects->links = string_format("%s/review-XXXXXX", objects->review->sandbox->path);
	if (!mkdtemp(objects->links)) {
		err = last_error();
		free(take_pointer(objects->links));
	}
	for (size_t i = 0; !err && i < names.count; i++)
		err = link_directory(objects, &top, names.items[i]);
	return err;
}

static int open_store(const struct objects *objects, const char *path, git_odb **store)
{
	return objects->checkout->is_new ? git_odb_new(store) : git_odb_open(store, path);
}

int objects_open(struct objects *objects)
{
	AUTO_FREE char *path = path_join(objects->checkout->common, "objects");
	int err;

	if (objects->repository)
		return 0;
	git_start();
	err = link_layer(objects, path);
	if (err)
		return err;
	if (open_store(objects, path, &objects->host) < 0 || open_store(objects, path, &objects->both) < 0 ||
	    (objects->links && git_odb_add_disk_alternate(objects->both, objects->links) < 0))
		return -EBADMSG;
	objects->repository = git_blank_repository(objects->both);
	return 0;
}

void objects_close(struct objects *objects)
{
	git_repository_free(objects->repository);
	git_odb_free(objects->host);
	git_odb_free(objects->both);
	if (objects->links)
		tree_remove(objects->links);
	free(objects->links);
	strings_free(&objects->directories);
	strings_free(&objects->files);
	free_ids(&objects->wanted);
	*objects = (struct objects){.review = objects->review, .checkout = objects->checkout};
}

bool objects_on_host(const struct objects *objects, const git_oid *id)
{
	return git_odb_exists_ext(objects->host, id, GIT_ODB_LOOKUP_NO_REFRESH);
}

static void want_one(struct objects *objects, const git_oid *id, git_object_t type)
{
	if (!find_id(objects->wanted, id) && !objects_on_host(objects, id))
		add_id(&objects->wanted, id, type);
}

static void want_of_commit(struct objects *objects, const git_commit *commit)
{
	want_one(objects, git_commit_tree_id(commit), GIT_OBJECT_TREE);
	for (unsigned i = 0; i < git_commit_parentcount(commit); i++)
		want_one(objects, git_commit_parent_id(commit, i), GIT_OBJECT_COMMIT);
}

static void want_of_tree(struct objects *objects, const git_tree *tree)
{
	for (size_t i = 0; i < git_tree_entrycount(tree); i++) {
		const git_tree_entry *entry = git_tree_entry_byindex(tree, i);

		/* Such a commit is a submodule's. */
		if (git_tree_entry_type(entry) != GIT_OBJECT_COMMIT)
			want_one(objects, git_tree_entry_id(entry), git_tree_entry_type(entry));
	}
}

static bool has_type(const struct objects *objects, const git_oid *id, git_object_t wanted)
{
	git_object_t type;
	size_t size;

	return git_odb_read_header(&size, &type, objects->both, id) == 0 &&
	       (wanted == GIT_OBJECT_ANY || type == wanted);
}

static int follow(struct objects *objects, const struct object_id *wanted)
{
	AUTO_GIT(object) git_object *object = NULL;

	if (wanted->type == GIT_OBJECT_BLOB)
		return has_type(objects, &wanted->id, GIT_OBJECT_BLOB) ? 0 : -EBADMSG;
	if (git_object_lookup(&object, objects->repository, &wanted->id, wanted->type) < 0)
		return -EBADMSG;
	if (git_object_type(object) == GIT_OBJECT_COMMIT)
		want_of_commit(objects, (git_commit *)object);
	else if (git_object_type(object) == GIT_OBJECT_TREE)
		want_of_tree(objects, (git_tree *)object);
	else if (git_object_type(object) == GIT_OBJECT_TAG)
		want_one(objects, git_tag_target_id((git_tag *)object),
			 git_tag_target_type((git_tag *)object));
	return 0;
}

int objects_want(struct objects *objects, const git_oid *id, git_object_t type)
{
	AUTO_PROGRESS struct progress progress = {.title = "Counting git objects"};
	int err = has_type(objects, id, type) ? 0 : -EBADMSG;
	const struct object_id *next =
		err || objects_on_host(objects, id) ? NULL : add_id(&objects->wanted, id, type);

	for (; next && !err; next = next->hh.next) {
		err = follow(objects, next);
		progress_step(&progress);
	}
	return err;
}

/* For a shallow clone, whose missing parents make libgit2 1.5 give up. Its history is short. */
static struct distance measure_by_walking(const struct objects *objects, const git_oid *tip,
					  const git_oid *base)
{
	__attribute__((cleanup(free_ids))) struct object_id *seen = NULL;
	struct distance distance = {.behind = !git_oid_is_zero(base)};

	for (const struct object_id *next = add_id(&seen, tip, GIT_OBJECT_COMMIT); next;
	     next = next->hh.next) {
		AUTO_GIT(commit) git_commit *commit = NULL;

		if (git_oid_equal(&next->id, base))
			distance.behind = false;
		else if (git_commit_lookup(&commit, objects->repository, &next->id) == 0)
			distance.ahead++;
		for (unsigned i = 0; commit && i < git_commit_parentcount(commit); i++)
			add_id(&seen, git_commit_parent_id(commit, i), GIT_OBJECT_COMMIT);
	}
	return distance;
}

struct distance objects_measure(const struct objects *objects, const git_oid *tip, const git_oid *base)
{
	size_t ahead, behind;

	if (git_oid_is_zero(base) ||
	    git_graph_ahead_behind(&ahead, &behind, objects->repository, tip, base) < 0)
		return measure_by_walking(objects, tip, base);
	return (struct distance){ahead, behind > 0};
}

int objects_pack(const struct objects *objects, const char *directory, char **name)
{
	AUTO_GIT(packbuilder) git_packbuilder *builder = NULL;
	int result;

	*name = NULL;
	if (!objects->wanted)
		return 0;
	errno = 0;
	result = git_packbuilder_new(&builder, objects->repository);
	for (const struct object_id *next = objects->wanted; next && result >= 0; next = next->hh.next)
		result = git_packbuilder_insert(builder, &next->id, NULL);
	if (result >= 0)
		result = git_packbuilder_write(builder, directory, 0, NULL, NULL);
	if (result >= 0)
		*name = string_format("pack-%s", git_packbuilder_name(builder));
	return git_errno(result);
}

bool objects_supersede(const struct objects *objects, const char *file)
{
	AUTO_FREE char *path = string_format("%s/objects/%s", objects->checkout->common, file);
	git_oid id;

	if (parse_loose_name(file, &id))
		return find_id(objects->wanted, &id) || objects_on_host(objects, &id);
	return access(path, F_OK) == 0;
}
