/* ukctl apply and unapply. */
#include <signal.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/message.h"
#include "changes/apply.h"
#include "cli/ukctl_review.h"

enum {
	OPTION_FORCE,
	OPTION_DRY_RUN,
	OPTION_IGNORED,
};

static enum ukctl_status explain_failure(const struct invocation *call, struct journal *journal, int err)
{
	const char *path = journal->culprit ?: "the sandbox or its repository",
		   *outcome = "the host is as it was";
	const char *cause = strerror(-err);

	progress_end(&journal->progress);
	if (journal->phase == PHASE_SWITCHED)
		outcome = "the host has all the changes, and the next ukctl command tidies up";
	else if (journal->phase != PHASE_NONE && journal->phase != PHASE_REVERTED)
		outcome = "the next ukctl command completes or undoes it";
	if (err == -ESTALE)
		cause = "it has just changed on the host, so try again";
	else if (err == -EBUSY)
		cause = "it is busy, or git holds its .lock file";
	else if (err == -EBADMSG)
		cause = "a git object or index is damaged";
	message("cannot %s: %s: %s; %s", call->command->name, path, cause, outcome);
	return err == -ESTALE ? UKCTL_CONFLICT : UKCTL_ERROR;
}

/* From its first change to the host a journal is seen through, unless we are killed outright. */
static enum ukctl_status carry_out(const struct invocation *call, struct journal *journal, int err)
{
	sigset_t interruptions, before;

	sigemptyset(&interruptions);
	sigaddset(&interruptions, SIGINT);
	sigaddset(&interruptions, SIGTERM);
	sigaddset(&interruptions, SIGHUP);
	sigprocmask(SIG_BLOCK, &interruptions, &before);
	if (!err)
		err = journal_run(journal);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return err ? explain_failure(call, journal, err) : UKCTL_OK;
}

static enum ukctl_status write_changes(const struct invocation *call, struct survey *survey, bool *changed)
{
	AUTO_JOURNAL struct journal journal = {0};
	int err = journal_create(&journal, &survey->review);

	if (!err)
		err = apply_stage(&journal, &survey->set, survey->imports);
	for (struct import *import = survey->imports; import; import = import->next)
		objects_close(&import->objects);
	*changed = journal.by_path;
	return carry_out(call, &journal, err);
}

static bool is_selected(const struct change *change)
{
	return change->selected;
}

static bool is_in_conflict(const struct change *change)
{
	return change->selected && change->conflict;
}

static bool is_any(const struct change *change)
{
	return change != NULL;
}

static bool is_unignored(const struct change *change)
{
	return !change->ignored;
}

static bool any_change(const struct change_set *set, change_filter *wanted)
{
	for (size_t i = 0; i < set->count; i++)
		if (set->items[i]->kind && wanted(set->items[i]))
			return true;
	return false;
}

static bool is_left_as_ignored(const struct change *change)
{
	return change->in_scope && change->ignored && !change->selected && !change->hold;
}

static enum ukctl_status report_apply(const struct invocation *call, const struct survey *survey,
				      bool refused)
{
	AUTO_JSON json_t *report = NULL;

	if (!call->json) {
		survey_print_changes(survey, refused ? is_in_conflict : is_selected,
				     !call->options[OPTION_DRY_RUN]);
		if (!refused)
			survey_print_imports(survey);
		return UKCTL_OK;
	}
	report = json_pack("{s:b, s:o, s:o, s:o}", "applied", !refused && !call->options[OPTION_DRY_RUN],
			   "changes", survey_json_changes(survey, is_selected), "held",
			   survey_json_changes(survey, change_is_held_back), "repositories",
			   survey_json_imports(survey));
	return ukctl_print_json(report);
}

static enum ukctl_status apply(struct invocation *call)
{
	unsigned flags =
		SURVEY_STRICT | SURVEY_COMMITS | (call->options[OPTION_IGNORED] ? SURVEY_IGNORED : 0);
	AUTO_SURVEY struct survey survey = {0};
	enum ukctl_status status = survey_take(&survey, call, flags);
	bool refused = !status && !call->options[OPTION_FORCE] && any_change(&survey.set, is_in_conflict);
	bool changed = false;

	if (!status && !refused && !call->options[OPTION_DRY_RUN] && call->sandbox.dir >= 0)
		status = write_changes(call, &survey, &changed);
	if (!status)
		status = report_apply(call, &survey, refused);
	if (status)
		return status;
	fflush(stdout);
	if (refused) {
		message("nothing was applied: the host has changed these files too; `ukctl apply --force` "
			"takes the sandbox's, and `ukctl discard PATH` keeps the host's");
		return UKCTL_CONFLICT;
	}
	survey_explain_holds(&survey, call->options[OPTION_IGNORED] ? is_any : is_unignored, "apply");
	if (!changed && !call->options[OPTION_DRY_RUN])
		notice("nothing to apply%s", any_change(&survey.set, is_left_as_ignored)
						     ? "; --ignored adds git-ignored files"
						     : "");
	return UKCTL_OK;
}

/* Lists what unapply does to the host, or else only where that has changed since. */
static json_t *list_reversals(const struct journal *done, __typeof__(&unapply_conflicts) conflicts)
{
	json_t *list = must_allocate(json_array());

	for (size_t i = 0; i < done->count; i++) {
		const struct step *step = done->steps[i];
		const char *status = !step->before.mode ? "D" : step->after ? "M" : "A";

		if (!unapply_reverses(step) || (conflicts && !conflicts(done, step)))
			continue;
		json_array_append_new(list,
				      must_allocate(json_pack("{s:o, s:s}", "path",
							      survey_json_path(done->review, step->path),
							      "status", conflicts ? "C" : status)));
	}
	return list;
}

static enum ukctl_status print_reversals(const struct invocation *call, json_t *list, bool is_done)
{
	AUTO_JSON json_t *report = json_pack("{s:b, s:O}", "unapplied", is_done, "changes", list);

	if (call->json && ukctl_print_json(report))
		return UKCTL_ERROR;
	for (size_t i = 0; !call->json && !is_done && i < json_array_size(list); i++) {
		const json_t *item = json_array_get(list, i);

		printf("%s ", json_string_value(json_object_get(item, "status")));
		ukctl_print_name(json_string_value(json_object_get(item, "path")));
		putchar('\n');
	}
	fflush(stdout);
	return UKCTL_OK;
}

static enum ukctl_status refuse_for_repository(const struct invocation *call)
{
	AUTO_JSON json_t *list = must_allocate(json_pack("[{s:s, s:s}]", "path", ".git", "status", "C"));

	if (print_reversals(call, list, false))
		return UKCTL_ERROR;
	message("nothing was taken back: the host has since used the repository that apply made; with "
		"--force it stays there, and only the files go back");
	return UKCTL_CONFLICT;
}

static enum ukctl_status report_unapply(const struct invocation *call, json_t *list, bool refused)
{
	bool is_done = !refused && !call->options[OPTION_DRY_RUN];

	if (print_reversals(call, list, is_done))
		return UKCTL_ERROR;
	if (refused && call->options[OPTION_FORCE])
		message("nothing was taken back: both sides have changed these files since; `ukctl discard "
			"PATH` makes room for the host's");
	else if (refused)
		message("nothing was taken back: the host has changed these files since; with --force, its "
			"versions move into the sandbox");
	else if (is_done)
		notice("took the last apply back; its changes are in the sandbox again");
	return refused ? UKCTL_CONFLICT : UKCTL_OK;
}

static enum ukctl_status unapply(struct invocation *call)
{
	const struct review review = {&call->policy, &call->sandbox, call->store};
	AUTO_JOURNAL struct journal done = {0}, journal = {0};
	int err = call->sandbox.dir < 0 ? -ENOENT : journal_load(&done, &review, JOURNAL_DONE);
	AUTO_JSON json_t *conflicts = NULL, *changes = NULL;
	enum ukctl_status status = UKCTL_OK;

	if (err == -ENOENT || (!err && done.phase == PHASE_NONE)) {
		message("there is no apply to take back; only the last one can be, and only once");
		return UKCTL_ERROR;
	}
	if (err)
		return ukctl_fail(call, "read the last apply", err);
	bool keeps_repository = review.policy->workspace && unapply_spare_repository(&done);

	if (keeps_repository && !call->options[OPTION_FORCE])
		return refuse_for_repository(call);
	conflicts =
		list_reversals(&done, call->options[OPTION_FORCE] ? unapply_would_lose : unapply_conflicts);
	if (json_array_size(conflicts))
		return report_unapply(call, conflicts, true);
	changes = call->json || call->options[OPTION_DRY_RUN] ? list_reversals(&done, NULL) : json_array();
	if (!call->options[OPTION_DRY_RUN])
		status = carry_out(call, &journal,
				   journal_create(&journal, &review) ?: unapply_stage(&journal, &done));
	return status ? status : report_unapply(call, changes, false);
}

const struct command apply_command = {
	.name = "apply",
	.usage = "[PATH]...",
	.summary = "write the workspace's changes and commits to the host",
	.most = OPERANDS_ANY,
	.options = {[OPTION_FORCE] = {"force", 'f', "on a conflict, take the sandbox's version"},
		    [OPTION_DRY_RUN] = {"dry-run", 'n', "only say what would be written"},
		    [OPTION_IGNORED] = {"ignored", 0, "include git-ignored files"}},
	.has_json = true,
	.need = NEEDS_LAYER_ALONE,
	.run = apply,
};

const struct command unapply_command = {
	.name = "unapply",
	.usage = "",
	.summary = "take the last apply back, and return its changes to the sandbox",
	.options = {[OPTION_FORCE] = {"force", 'f', "even where the host has changed since"},
		    [OPTION_DRY_RUN] = {"dry-run", 'n', "only say what would be written"}},
	.has_json = true,
	.need = NEEDS_LAYER_ALONE,
	.run = unapply,
};
