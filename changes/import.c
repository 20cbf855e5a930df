/* Decides what becomes of each ref that the sandbox has written. */
#include "changes/import.h"

#include <utlist.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/resolve.h"
#include "store/walk.h"

#define ASIDE "refs/ukrun"

enum {
	ASIDE_TRIES = 10000
};

struct plan {
	struct import *import;
	const struct review *review;
	struct head host_head;
	struct strings busy; /* branches that other work trees of the host have checked out */
};

static void plan_free(struct plan *plan)
{
	free(plan->host_head.branch);
	strings_free(&plan->busy);
}

static void free_updates(struct import *import)
{
	while (import->updates) {
		AUTO_FREE struct ref_update *update = import->updates;

		import->updates = update->next;
		free(update->name);
		free(update->target);
	}
}

void imports_free(struct import **list)
{
	while (*list) {
		AUTO_FREE struct import *import = *list;

		*list = import->next;
		free_updates(import);
		free(import->head.branch);
		buffer_free(&import->staged);
		refs_free(&import->host);
		refs_free(&import->ours);
		objects_close(&import->objects);
	}
}

static int add_update(struct import *import, struct ref_update model)
{
	struct ref_update *update = must_allocate(malloc(sizeof(*update)));
	bool is_branch = path_below(model.name, "refs/heads") || strcmp(model.name, "HEAD") == 0;

	*update = model;
	update->name = string_copy(model.name);
	update->target = string_copy(model.target);
	DL_APPEND(import->updates, update);
	return objects_want(&import->objects, &model.to, is_branch ? GIT_OBJECT_COMMIT : GIT_OBJECT_ANY);
}

static bool is_planned(const struct import *import, const char *target)
{
	for (const struct ref_update *update = import->updates; update; update = update->next)
		if (path_below(update->target, target) || path_below(target, update->target))
			return true;
	return false;
}

/* Later tries have a number and no slashes, so that no earlier ref can be in the way of all. */
static char *aside_name(const char *name, int try)
{
	const char *brief = path_below(name, ASIDE) ?: path_below(name, "refs/heads") ?: path_below(name, "refs") ?: name;
	char *aside =
		try == 1 ? string_format(ASIDE "/%s", brief) : string_format(ASIDE "/%.200s-%d", brief, try);

	for (char *slash; try > 1 && (slash = strchr(aside + strlen(ASIDE "/"), '/'));)
		*slash = '-';
	return aside;
}

/* What an earlier apply set aside is never overwritten, only carried forward. */
static int set_aside(struct import *import, struct ref_update update)
{
	update.outcome = REF_SET_ASIDE;
	for (int try = 1; try < ASIDE_TRIES; try++) {
		AUTO_FREE char *target = aside_name(update.name, try);
		int err = refs_lookup(&import->host, target, &update.from);

		if (err || git_oid_equal(&update.from, &update.to))
			return err;
		if (is_planned(import, target) ||
		    (git_oid_is_zero(&update.from)
			     ? refs_block(&import->host, target)
			     : objects_measure(&import->objects, &update.to, &update.from).behind))
			continue;
		update.target = target;
		return add_update(import, update);
	}
	return -EBADMSG;
}

static int plan_branch(struct plan *plan, struct ref_update update, bool may_move)
{
	struct import *import = plan->import;
	bool is_new = git_oid_is_zero(&update.from);
	struct distance distance =
		objects_measure(&import->objects, &update.to, is_new ? &import->from : &update.from);

	update.commits = distance.ahead;
	update.outcome = is_new ? REF_CREATED : REF_FORWARDED;
	if (!is_new && !distance.ahead && objects_on_host(&import->objects, &update.to))
		return 0;
	if (!may_move || (is_new ? refs_block(&import->host, update.name) : distance.behind))
		return set_aside(import, update);
	return add_update(import, update);
}

/* `git gc` in the sandbox copies the host's refs into packed-refs, and the host may delete one later. */
static bool is_leftover(const struct import *import, const struct ref_update *update)
{
	AUTO_SHOWN struct shown loose = {0};

	return git_oid_is_zero(&update->from) && objects_on_host(&import->objects, &update->to) &&
	       !shown_below(import->ours.review, &import->ours.common, update->name, &loose) &&
	       !loose.is.mode;
}

/* Only branches and new tags keep their names: other refs, such as refs/replace, steer the host's git. */
static int plan_ref(struct plan *plan, const char *name, bool may_move)
{
	struct ref_update update = {.name = (char *)name, .target = (char *)name};
	struct import *import = plan->import;
	int err = refs_lookup(&import->ours, name, &update.to);

	if (!err)
		err = refs_lookup(&import->host, name, &update.from);
	if (err || git_oid_is_zero(&update.to) || git_oid_equal(&update.from, &update.to))
		return err;
	err = objects_open(&import->objects);
	if (err || is_leftover(import, &update))
		return err;
	if (path_below(name, "refs/heads"))
		return plan_branch(plan, update, may_move);
	if (path_below(name, "refs/tags") && git_oid_is_zero(&update.from) &&
	    !refs_block(&import->host, name))
		return add_update(import, update);
	return set_aside(import, update);
}

/* All but the newest stash are only in the log, whose lines start with the old and the new id. */
static int plan_stashes(struct import *import)
{
	AUTO_BUFFER struct buffer log = {0};
	AUTO_STRINGS struct strings lines = {0};
	AUTO_SHOWN struct shown file = {0};
	int err = shown_below(import->ours.review, &import->ours.common, "logs/refs/stash", &file);

	if (err || !file.id || shown_read(import->ours.review, &file, &log))
		return err;
	lines = strings_split(log.data, "\n");
	err = objects_open(&import->objects);
	for (size_t i = lines.count; !err && i-- > 0;) {
		struct ref_update update = {.name = "refs/stash"};
		const char *space = strchr(lines.items[i], ' ');

		if (space && git_oid_fromstrn(&update.to, space + 1, GIT_OID_HEXSZ) == 0 &&
		    !objects_on_host(&import->objects, &update.to))
			err = set_aside(import, update);
	}
	return err;
}

static bool is_in_mid_operation(const struct refs *refs)
{
	static const char *const signs[] = {"MERGE_HEAD",   "CHERRY_PICK_HEAD", "REVERT_HEAD",
					    "rebase-merge", "rebase-apply",     "BISECT_LOG"};

	for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
		AUTO_SHOWN struct shown sign = {0};

		if (shown_below(refs->review, &refs->git_dir, signs[i], &sign) || sign.is.mode)
			return true;
	}
	return false;
}

static bool same_branch(const char *a, const char *b)
{
	return a && b && strcmp(a, b) == 0;
}

static void add_busy_branch(struct plan *plan, const char *file)
{
	struct head head;

	refs_read_head(plan->review, &plan->import->host.common, file, &head);
	if (head.branch && !same_branch(head.branch, plan->host_head.branch))
		strings_add(&plan->busy, head.branch);
	free(head.branch);
}

static void find_busy_branches(struct plan *plan)
{
	AUTO_FREE char *path = path_join(plan->import->checkout->common, "worktrees");
	AUTO_STRINGS struct strings names = {0};

	add_busy_branch(plan, "HEAD");
	disk_list(path, &names);
	for (size_t i = 0; i < names.count; i++) {
		AUTO_FREE char *file = string_format("worktrees/%s/HEAD", names.items[i]);

		add_busy_branch(plan, file);
	}
}

bool import_is_based_on_host(const struct import *import, const char *name)
{
	AUTO_FREE char *path = path_join(import->checkout->git_dir, name);
	struct store_version base = {0}, now;

	return store_get_covered(import->ours.review->store, path, &base, NULL) >= 0 &&
	       !disk_look(path, &now, NULL) && version_equal(&base, &now);
}

static int resolve_head(const struct refs *refs, struct head *head, git_oid *commit)
{
	int err = refs_read_head(refs->review, &refs->git_dir, "HEAD", head);

	*commit = head->id;
	if (err || !head->branch)
		return err == -ENOENT ? -EBADMSG : err;
	return path_below(head->branch, "refs/heads") ? refs_lookup(refs, head->branch, commit) : -EBADMSG;
}

static int plan_detached_head(struct import *import)
{
	struct ref_update update = {"HEAD", "HEAD", import->from, import->to, .outcome = REF_FORWARDED};
	int err = objects_open(&import->objects);

	if (err)
		return err;
	update.commits = objects_measure(&import->objects, &update.to, &update.from).ahead;
	if (import->follows)
		return add_update(import, update);
	return objects_on_host(&import->objects, &update.to) ? 0 : set_aside(import, update);
}

static int weigh_switch(struct import *import)
{
	if (git_oid_is_zero(&import->from) || git_oid_is_zero(&import->to))
		return 0;
	int err = objects_open(&import->objects);

	if (!err)
		import->leaves_commits = objects_measure(&import->objects, &import->to, &import->from).behind;
	return err;
}

static int plan_head(struct plan *plan)
{
	struct import *import = plan->import;
	const char *branch = import->head.branch;
	bool is_same = branch ? same_branch(branch, plan->host_head.branch)
			      : git_oid_equal(&import->head.id, &plan->host_head.id);
	git_oid tip;
	int err = 0;

	import->follows = !is_in_mid_operation(&import->host) &&
			  (is_same || import_is_based_on_host(import, "HEAD")) &&
			  !(branch && strings_contain(&plan->busy, branch));
	if (branch) {
		err = plan_ref(plan, branch, import->follows) ?: refs_lookup(&import->host, branch, &tip);
		import->follows &= !err && (import->updates ? import->updates->outcome != REF_SET_ASIDE
							    : git_oid_equal(&tip, &import->to));
	} else if (!is_same) {
		err = plan_detached_head(import);
	}
	import->switches = import->follows && !is_same;
	if (!import->follows && plan->host_head.branch)
		strings_add(&plan->busy, plan->host_head.branch);
	return err || !import->switches ? err : weigh_switch(import);
}

static int plan_other_refs(struct plan *plan)
{
	AUTO_STRINGS struct strings names = {0};
	int err = refs_list_layer(&plan->import->ours, &names);

	for (size_t i = 0; !err && i < names.count; i++) {
		const char *name = names.items[i];

		if (!same_branch(name, plan->import->head.branch) && !path_below(name, "refs/remotes") &&
		    strcmp(name, "refs/stash") != 0)
			err = plan_ref(plan, name, !strings_contain(&plan->busy, name));
	}
	return err ? err : plan_stashes(plan->import);
}

static int plan_import(struct import *import, const struct review *review)
{
	__attribute__((cleanup(plan_free))) struct plan plan = {.import = import, .review = review};
	int err = refs_open(&import->ours, review, import->checkout, SIDE_SANDBOX);

	if (!err)
		err = refs_open(&import->host, review, import->checkout, SIDE_HOST);
	if (!err && is_in_mid_operation(&import->ours) && !is_in_mid_operation(&import->host))
		return -EINPROGRESS;
	if (!err)
		err = resolve_head(&import->ours, &import->head, &import->to);
	if (!err && !import->checkout->is_new)
		err = resolve_head(&import->host, &plan.host_head, &import->from);
	if (err)
		return err;
	find_busy_branches(&plan);
	err = plan_head(&plan);
	if (!err)
		err = plan_other_refs(&plan);
	return err || !import->follows ? err : import_plan_index(import);
}

static bool is_included(const struct checkout *checkout, const struct strings *paths)
{
	AUTO_FREE char *dot_git = path_join(checkout->work_tree, ".git");

	for (size_t i = 0; i < paths->count; i++)
		if (path_below(dot_git, paths->items[i]))
			return true;
	return !paths->count;
}

static int add_import(const struct review *review, struct checkout *checkout, struct import **list)
{
	struct import *import = must_allocate(malloc(sizeof(*import)));
	int err;

	*import = (struct import){.checkout = checkout, .objects = {.review = review, .checkout = checkout}};
	LL_APPEND(*list, import);
	err = plan_import(import, review);
	if (err == -EINPROGRESS)
		import->obstacle = "a merge, rebase or the like is unfinished in the sandbox";
	else if (err == -EBADMSG || err == -EACCES)
		import->obstacle = "its refs or objects are incomplete, damaged or of an unknown format";
	if (!import->obstacle)
		return err;
	free_updates(import);
	import->follows = import->switches = false;
	buffer_free(&import->staged);
	return 0;
}

int imports_plan(const struct review *review, struct checkout *checkouts, const struct strings *paths,
		 struct import **list)
{
	int err = 0;

	for (struct checkout *checkout = checkouts; !err && checkout; checkout = checkout->next) {
		AUTO_SHOWN struct shown common = {0};

		err = shown_at(review, checkout->common, &common);
		if (!err && common.id && S_ISDIR(common.is.mode) && is_included(checkout, paths))
			err = add_import(review, checkout, list);
	}
	return err;
}
