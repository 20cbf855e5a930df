/* ukctl diff: what apply would write, as a patch. */
#include <signal.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/message.h"
#include "base/text.h"
#include "changes/patch.h"
#include "cli/ukctl_review.h"

enum {
	OPTION_IGNORED,
	OPTION_NO_PAGER,
};

struct screen {
	FILE *stream;
	bool has_colour;
};

static void write_exactly(enum patch_line kind, const char *text, size_t size, void *stream)
{
	(void)kind;
	fwrite(text, 1, size, stream);
}

static void append_visibly(struct buffer *out, const char *text, size_t size)
{
	for (const char *tab; (tab = memchr(text, '\t', size)); text = tab + 1) {
		text_append_printable(out, text, tab - text);
		buffer_append_string(out, "\t");
		size -= tab + 1 - text;
	}
	text_append_printable(out, text, size);
}

/* A file's bytes must not be able to move the cursor over the lines that came before. */
static void write_to_screen(enum patch_line kind, const char *text, size_t size, void *data)
{
	static const char *const colours[PATCH_BINARY + 1] = {
		[PATCH_HEADER] = "1", [PATCH_HUNK] = "36", [PATCH_ADDED] = "32", [PATCH_REMOVED] = "31"};
	const struct screen *screen = data;

	for (const char *end = text + size; text < end;) {
		const char *newline = memchr(text, '\n', end - text) ?: end;
		AUTO_BUFFER struct buffer line = {.limit = SIZE_MAX / 4};

		append_visibly(&line, text, newline - text);
		if (screen->has_colour && colours[kind])
			fprintf(screen->stream, "\033[%sm%s\033[m\n", colours[kind], line.data ?: "");
		else
			fprintf(screen->stream, "%s\n", line.data ?: "");
		text = newline + 1;
	}
}

static void write_to_buffer(enum patch_line kind, const char *text, size_t size, void *buffer)
{
	(void)kind;
	buffer_append(buffer, text, size);
}

/* The user's own pager, from the environment only: the repository's settings are not ours to obey. */
static FILE *open_pager(void)
{
	const char *pager = getenv("PAGER") ?: "command -v less >/dev/null && exec less || exec cat";
	FILE *stream;

	if (!*pager)
		return NULL;
	setenv("LESS", "FRX", 0);
	stream = popen(pager, "we"); /* NOLINT(cert-env33-c): $PAGER is a shell command */
	/* It owns the terminal until it ends, whatever the user types. */
	if (stream) {
		signal(SIGPIPE, SIG_IGN);
		signal(SIGINT, SIG_IGN);
	}
	return stream;
}

/* Protected files are shown, since reading them is the point of holding them back. */
static void select_for_reading(struct change_set *set)
{
	for (size_t i = 0; i < set->count; i++) {
		struct change *change = set->items[i];

		if (change->hold == HOLD_PROTECTED && change->in_scope && !change->ignored &&
		    !change->in_git_dir)
			change->selected = true;
	}
	patch_find_renames(set);
}

static int write_patch(const struct change_set *set, const struct patch_writer *writer, FILE *stream,
		       const struct change **failed)
{
	int first = 0;

	for (size_t i = 0; i < set->count && !ferror(stream); i++) {
		int err = set->items[i]->kind && set->items[i]->selected
				  ? patch_write(set, set->items[i], writer)
				  : 0;

		if (err && !first) {
			first = err;
			*failed = set->items[i];
		}
	}
	return first;
}

static int show(const struct invocation *call, const struct change_set *set, const struct change **failed)
{
	const char *terminal = getenv("TERM"), *no_colour = getenv("NO_COLOR");
	bool is_capable = terminal && strcmp(terminal, "dumb") != 0;
	FILE *pager = is_capable && !call->options[OPTION_NO_PAGER] ? open_pager() : NULL;
	struct screen screen = {pager ?: stdout, is_capable && !(no_colour && *no_colour)};
	int err = write_patch(set, &(struct patch_writer){write_to_screen, &screen, true}, screen.stream,
			      failed);

	if (pager)
		pclose(pager);
	return err;
}

static bool is_selected(const struct change *change)
{
	return change->selected;
}

static bool is_unignored(const struct change *change)
{
	return !change->ignored && !change->in_git_dir;
}

static int print_json(const struct survey *survey, const struct change **failed)
{
	AUTO_BUFFER struct buffer patch = {.limit = SIZE_MAX / 4};
	int err = write_patch(&survey->set, &(struct patch_writer){write_to_buffer, &patch, false}, stdout,
			      failed);
	AUTO_JSON json_t *report = NULL;

	if (err || patch.error)
		return err ? err : patch.error;
	/* JSON cannot hold what is not UTF-8. */
	report = json_pack("{s:o, s:o?}", "changes", survey_json_changes(survey, is_selected), "patch",
			   json_stringn(patch.data ?: "", patch.size));
	return ukctl_print_json(report) ? -ENOMEM : 0;
}

static void warn_of_conflicts(const struct change_set *set)
{
	size_t count = 0;

	for (size_t i = 0; i < set->count; i++)
		count += set->items[i]->selected && set->items[i]->conflict;
	if (count)
		message("the patch overrides the host's own change to %zu file%s, which `ukctl status` marks "
			"C",
			count, count == 1 ? "" : "s");
}

static enum ukctl_status run(struct invocation *call)
{
	AUTO_SURVEY struct survey survey = {0};
	const struct change *failed = NULL;
	int err;

	if (survey_take(&survey, call, SURVEY_STRICT | (call->options[OPTION_IGNORED] ? SURVEY_IGNORED : 0)))
		return UKCTL_ERROR;
	select_for_reading(&survey.set);
	if (call->json)
		err = print_json(&survey, &failed);
	else if (isatty(STDOUT_FILENO))
		err = show(call, &survey.set, &failed);
	else
		err = write_patch(&survey.set, &(struct patch_writer){write_exactly, stdout, false}, stdout,
				  &failed);
	survey_explain_holds(&survey, is_unignored, "see");
	warn_of_conflicts(&survey.set);
	if (!failed)
		return err ? ukctl_fail(call, "make the patch", err) : UKCTL_OK;
	message("the patch lacks %s: %s", change_name(&survey.set, failed),
		err == -EFBIG ? "a patch holds no file over 512 MiB, though apply takes any"
			      : strerror(-err));
	return UKCTL_ERROR;
}

const struct command diff_command = {
	.name = "diff",
	.usage = "[PATH]...",
	.summary = "show the workspace's changes as a patch",
	.most = OPERANDS_ANY,
	.options = {[OPTION_IGNORED] = {"ignored", 0, "include git-ignored files"},
		    [OPTION_NO_PAGER] = {"no-pager", 0, "do not start $PAGER on a terminal"}},
	.has_json = true,
	.need = NEEDS_LAYER,
	.run = run,
};
