/* How status and apply report what becomes of a sandbox's commits. */
#include <stdio.h>

#include "base/path.h"
#include "cli/ukctl_review.h"

static const char *brief_name(const char *ref)
{
	return path_below(ref, "refs/heads") ?: path_below(ref, "refs/tags") ?: path_below(ref, "refs") ?: ref;
}

static void start_line(const struct survey *survey, const struct import *import)
{
	if (strcmp(import->checkout->work_tree, survey->review.policy->workspace) == 0)
		return;
	fputs("in ", stdout);
	survey_print_path(&survey->review, import->checkout->work_tree, false);
	fputs(": ", stdout);
}

static void print_update(const struct ref_update *update)
{
	bool is_branch = path_below(update->name, "refs/heads");

	if (update->commits)
		printf("%zu new commit%s on %s", update->commits, update->commits == 1 ? "" : "s",
		       update->outcome == REF_CREATED ? "the new branch " : "");
	else if (update->outcome == REF_CREATED)
		fputs(is_branch ? "new branch " : "new tag ", stdout);
	else
		fputs("changed ", stdout);
	ukctl_print_name(brief_name(update->name));
	if (update->outcome == REF_SET_ASIDE) {
		fputs(is_branch ? ", which the host's cannot follow: kept as " : ": kept as ", stdout);
		ukctl_print_name(update->target);
	}
	putchar('\n');
}

static size_t count_staged(const struct import *import)
{
	return git_oid_equal(&import->from, &import->to) ? import->staged.size / sizeof(git_index_entry) : 0;
}

static void print_notes(const struct survey *survey, const struct import *import)
{
	if (import->switches && import->head.branch && !import->checkout->is_new) {
		start_line(survey, import);
		fputs("switched to branch ", stdout);
		ukctl_print_name(brief_name(import->head.branch));
		puts(import->leaves_commits ? ", which lacks commits of the host's branch" : "");
	}
	if (count_staged(import)) {
		start_line(survey, import);
		printf("%zu file%s staged or unstaged\n", count_staged(import),
		       count_staged(import) == 1 ? "" : "s");
	}
	if (import->loses_index) {
		start_line(survey, import);
		puts("git's index cannot be carried over: after apply, `git reset` brings the host's up to "
		     "date");
	}
	if (import->obstacle) {
		start_line(survey, import);
		printf("the repository is held back: %s\n", import->obstacle);
	}
}

void survey_print_imports(const struct survey *survey)
{
	for (const struct import *import = survey->imports; import; import = import->next) {
		if (import->checkout->is_new && !import->obstacle)
			puts("new git repository");
		for (const struct ref_update *update = import->updates; update; update = update->next) {
			start_line(survey, import);
			print_update(update);
		}
		print_notes(survey, import);
	}
}

static json_t *describe_update(const struct ref_update *update)
{
	static const char *const outcomes[] = {
		[REF_CREATED] = "create", [REF_FORWARDED] = "update", [REF_SET_ASIDE] = "set-aside"};

	return must_allocate(json_pack("{s:o, s:o, s:s, s:s, s:I}", "name", ukctl_json_text(update->name),
				       "target", ukctl_json_text(update->target), "action",
				       outcomes[update->outcome], "id", git_oid_tostr_s(&update->to),
				       "commits", (json_int_t)update->commits));
}

json_t *survey_json_imports(const struct survey *survey)
{
	json_t *list = must_allocate(json_array());

	for (const struct import *import = survey->imports; import; import = import->next) {
		const char *head = import->switches ? import->head.branch ?: "HEAD" : NULL;
		json_t *refs;

		if (!import->updates && !import->obstacle && !head && !import->staged.size)
			continue;
		refs = must_allocate(json_array());
		for (const struct ref_update *update = import->updates; update; update = update->next)
			json_array_append_new(refs, describe_update(update));
		json_array_append_new(
			list, must_allocate(json_pack(
				      "{s:o, s:o, s:o, s:s?}", "path",
				      survey_json_path(&survey->review, import->checkout->work_tree), "refs",
				      refs, "switch", ukctl_json_text(head), "held", import->obstacle)));
	}
	return list;
}
