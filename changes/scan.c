/*
 * Builds the change set. Where a directory of the layer lies on the host's own, only its entries are looked
 * at, so the cost follows the changes. The host's is listed only where the sandbox has removed or replaced
 * it.
 */
#include <limits.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/progress.h"
#include "base/resolve.h"
#include "changes/ignore.h"
#include "changes/set.h"

struct scan {
	struct change_set *set;
	const struct review *review;
	struct ignorer ignorer;
	struct progress progress;
};

static struct change *add_change(struct change_set *set, struct change *parent, char *path)
{
	struct change *change = must_allocate(calloc(1, sizeof(*change)));

	if (set->count == set->capacity) {
		set->capacity = 2 * set->capacity + 64;
		set->items = must_allocate(reallocarray(set->items, set->capacity, sizeof(void *)));
	}
	set->items[set->count++] = change;
	change->path = path;
	change->parent = parent;
	return change;
}

void change_set_free(struct change_set *set)
{
	for (size_t i = 0; i < set->count; i++) {
		AUTO_FREE struct change *change = set->items[i];

		if (change->merged)
			buffer_free(change->merged);
		free(change->merged);
		free(change->path);
		shown_free(&change->ours);
		shown_free(&change->host);
	}
	free(set->items);
	checkouts_free(set->checkouts);
	moves_free(&set->moves);
}

static void hold_whole(struct change *change, enum hold hold)
{
	change->hold = hold;
	if (!change->kind)
		change->kind = !change->host.is.mode  ? CHANGE_ADDED
			       : change->ours.is.mode ? CHANGE_MODIFIED
						      : CHANGE_DELETED;
}

/* A checkout's own is left to changes/import.h. Any other is held back whole. */
static void judge_git_name(struct scan *scan, struct change *change)
{
	struct change_set *set = scan->set;
	const struct checkout *checkout = checkouts_add(scan->review, &set->checkouts, change->parent->path);

	if (checkout && strcmp(checkout->git_dir, change->path) == 0 && S_ISDIR(change->ours.is.mode))
		change->in_git_dir = true;
	else if (S_ISDIR(change->ours.is.mode) ||
		 !shown_same_content(scan->review, &change->ours, &change->host))
		hold_whole(change, HOLD_REPOSITORY);
}

static int judge(struct scan *scan, struct change *change)
{
	const struct change *parent = change->parent;
	int err;

	change->in_git_dir = parent->in_git_dir;
	change->displaced = parent->displaced || (parent->mode && !S_ISDIR(parent->mode));
	change->ignored = parent->ignored;
	if (name_means_git(basename(change->path))) {
		judge_git_name(scan, change);
		return 0;
	}
	err = change_compare(scan->set, change);
	if (!err && !change->ignored && !change->in_git_dir)
		change->ignored = ignore_matches(&scan->ignorer, parent->rules,
						 change_name(scan->set, change), change_is_directory(change));
	if (err || (!change->kind && !change_is_directory(change)))
		return err;
	if (change->ignored && !change_is_directory(change))
		change->ignored = !checkouts_track_name(scan->review, scan->set->checkouts, change->path);
	return change_find_hold(scan->set, change);
}

static int visit(struct scan *scan, struct change *parent, const char *name)
{
	struct change *change = add_change(scan->set, parent, path_join(parent->path, name));
	int err = shown_below(scan->review, &parent->ours, name, &change->ours);

	progress_step(&scan->progress);
	if (!err && strlen(change->path) >= PATH_MAX)
		err = -ENAMETOOLONG;
	if (!err && S_ISDIR(parent->host.is.mode))
		err = shown_on_host(scan->review, change->path, &change->host);
	if (err != -EACCES && err != -ENAMETOOLONG)
		return err ? err : judge(scan, change);
	change->ignored = parent->ignored;
	hold_whole(change, err == -EACCES ? HOLD_UNREADABLE : HOLD_TOO_LONG);
	return 0;
}

static int read_rules(struct scan *scan, struct change *directory)
{
	/* A directory that has gone is judged by the rules that it had. */
	const struct shown *side = S_ISDIR(directory->ours.is.mode) ? &directory->ours : &directory->host;
	AUTO_BUFFER struct buffer text = {.limit = IGNORE_FILE_MAX};
	int err = directory->ignored ? 0 : shown_read_below(scan->review, side, ".gitignore", &text);

	directory->rules =
		ignore_add(&scan->ignorer, directory->parent ? directory->parent->rules : directory->rules,
			   change_name(scan->set, directory), &text);
	return err == -ENOENT || err == -EACCES || err == -EFBIG ? 0 : err;
}

static int list_names(const struct review *review, const struct change *directory, struct strings *names)
{
	const struct shown *ours = &directory->ours;
	int err = shown_list_layer(review, ours, names);

	if (err || shown_is_in_place(ours, directory->path))
		return err;
	if (S_ISDIR(ours->is.mode) && ours->source)
		err = disk_list(ours->source, names);
	return err || !S_ISDIR(directory->host.is.mode) ? err : disk_list(directory->path, names);
}

/* Of a git directory, only what the user may want to name is a file like any other. */
static bool is_scanned(const struct change *directory, const char *name)
{
	const char *suffix = strrchr(name, '.');

	if (!directory->in_git_dir)
		return true;
	if (directory->parent->in_git_dir)
		return !suffix || strcmp(suffix, ".sample") != 0;
	return directory->host.is.mode && (strcmp(name, "config") == 0 || strcmp(name, "hooks") == 0);
}

static int expand(struct scan *scan, struct change *directory)
{
	AUTO_STRINGS struct strings names = {0};
	int err;

	if (directory->hold > HOLD_SECRET ||
	    (!S_ISDIR(directory->ours.is.mode) && !S_ISDIR(directory->host.is.mode)))
		return 0;
	/* Our file adds nothing, and the host has since made a directory of it. */
	if (!directory->kind && directory->mode && !S_ISDIR(directory->mode))
		return 0;
	err = list_names(scan->review, directory, &names);
	if (err == -EACCES)
		hold_whole(directory, HOLD_UNREADABLE);
	if (err || !names.count)
		return err == -EACCES ? 0 : err;
	strings_sort(&names);
	err = read_rules(scan, directory);
	for (size_t i = 0; !err && i < names.count; i++)
		if (is_scanned(directory, names.items[i]))
			err = visit(scan, directory, names.items[i]);
	return err;
}

static void read_outer_rules(struct scan *scan, struct change *top)
{
	const struct checkout *checkout = scan->set->checkouts;
	AUTO_BUFFER struct buffer text = {.limit = IGNORE_FILE_MAX};
	AUTO_SHOWN struct shown common = {0};

	if (checkout && shown_at(scan->review, checkout->common, &common) == 0)
		shown_read_below(scan->review, &common, "info/exclude", &text);
	top->rules = ignore_add(&scan->ignorer, ignore_add_global(&scan->ignorer), "", &text);
}

/* The workspace itself always stays a directory. */
static int add_top(struct scan *scan)
{
	struct change *top = add_change(scan->set, NULL, string_copy(scan->review->policy->workspace));
	int err = shown_at(scan->review, top->path, &top->ours);

	if (!err)
		err = shown_on_host(scan->review, top->path, &top->host);
	if (!S_ISDIR(top->ours.is.mode))
		shown_free(&top->ours);
	if (!err && (top->ours.id || !top->ours.is.mode))
		read_outer_rules(scan, top);
	return err;
}

/* What a directory's own change comes to depends on those below it. */
static bool is_void(const struct change *change)
{
	bool host_has_dropped_it =
		shown_is_in_place(&change->ours, change->path) && !S_ISDIR(change->host.is.mode);

	if (change->kind == CHANGE_DELETED && change->stays)
		return true;
	return !change->below && (host_has_dropped_it || (change->in_git_dir && change_is_directory(change)));
}

static void sum_up(struct change *change)
{
	struct change *parent = change->parent;

	if (change->hold <= HOLD_SECRET && is_void(change)) {
		change->kind = CHANGE_NONE;
		change->conflict = false;
	}
	if (!change->kind)
		change->hold = HOLD_NONE;
	if (parent) {
		parent->below += change->below + change_is_listed(change);
		parent->stays |= change->stays;
	}
}

static int compare_changes(const void *a, const void *b)
{
	return strcmp((*(struct change *const *)a)->path, (*(struct change *const *)b)->path);
}

int change_set_scan(struct change_set *set, const struct review *review)
{
	struct scan scan = {.set = set, .review = review, .progress.title = "Comparing files"};
	int err;

	*set = (struct change_set){.review = review, .moves.review = review};
	if (!review->policy->workspace)
		return 0;
	err = checkouts_find(review, &set->checkouts);
	if (!err)
		err = add_top(&scan);
	for (size_t i = 0; !err && i < set->count; i++)
		err = expand(&scan, set->items[i]);
	progress_end(&scan.progress);
	ignorer_free(&scan.ignorer);
	if (err)
		return err;
	for (size_t i = set->count; i-- > 0;)
		sum_up(set->items[i]);
	qsort(set->items, set->count, sizeof(void *), compare_changes);
	return 0;
}

struct change *change_set_find(const struct change_set *set, const char *path)
{
	const struct change key = {.path = (char *)path}, *wanted = &key;
	struct change **found =
		set->count ? bsearch(&wanted, set->items, set->count, sizeof(void *), compare_changes) : NULL;

	return found ? *found : NULL;
}

bool change_is_directory(const struct change *change)
{
	return S_ISDIR(change->ours.is.mode ? change->ours.is.mode : change->host.is.mode);
}

bool change_is_listed(const struct change *change)
{
	return change->kind && (change->kind == CHANGE_MODIFIED || !change->below);
}

const char *change_name(const struct change_set *set, const struct change *change)
{
	return path_below(change->path, set->review->policy->workspace);
}
