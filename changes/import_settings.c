/*
 * The few settings and pointers without which a checkout would not be whole on the host. None of them can
 * name a program, and git itself writes each into the host's file.
 */
#include <fnmatch.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/resolve.h"
#include "changes/import.h"
#include "changes/settings.h"

#define DRAFT "draft"
#define SPARSE_PATTERNS "info/sparse-checkout"

static const char *const sparse_keys[] = {"core.sparsecheckout", "core.sparsecheckoutcone", "index.sparse"};

/* For a new repository: a key, and the values that it may have. */
static const struct {
	const char *key, *value;
} harmless[] = {
	{"remote.*.url", "[!-]*"},          {"remote.*.fetch", "*:refs/remotes/*"},
	{"remote.*.promisor", "*"},         {"branch.*.remote", "[!-]*"},
	{"branch.*.merge", "refs/heads/*"}, {"remote.*.partialclonefilter", "*"},
};

static void add(struct strings *settings, const char *key, const char *value)
{
	/* That names a helper program. */
	if (strstr(value, "::"))
		return;
	strings_add(settings, key);
	strings_add(settings, value);
}

static char *relative_path(const char *from, const char *to)
{
	AUTO_FREE char *shared = string_copy(from);
	AUTO_BUFFER struct buffer path = {0};

	while (!path_below(to, shared)) {
		char *above = path_parent(shared);

		free(shared);
		shared = above;
		buffer_append_string(&path, "../");
	}
	return string_format("%s%s", path.data ?: "", path_below(to, shared));
}

static int put_text(struct journal *journal, const char *directory, const char *name, const char *text)
{
	AUTO_FREE char *path = path_join(directory, name);
	const struct buffer data = {.data = (char *)text, .size = strlen(text)};

	return import_put(journal, path, (struct source){S_IFREG | 0644, .data = &data}, false, 0);
}

/* Sets keys in one of the host's files, unless the user applies the sandbox's own. */
static int put_settings(const struct import *import, struct journal *journal, const char *path,
			const struct strings *settings)
{
	struct mirror *host = import->repository->mirrors[SIDE_HOST];
	AUTO_FREE char *draft = path_join(host->scratch.path, DRAFT);
	const struct shown made = {.is.mode = S_IFREG, .source = draft};
	AUTO_BUFFER struct buffer text = {0};
	AUTO_SHOWN struct shown old = {0};
	int err = shown_on_host(journal->review, path, &old);

	if (err || !settings->count || journal_find(journal, path, strlen(path)))
		return err;
	if (old.is.mode)
		shown_read(journal->review, &old, &text);
	else if (import->repository->is_new)
		mirror_append_format(host, &text);
	err = text.error ?: scratch_write(&host->scratch, DRAFT, text.data, text.size);
	for (size_t i = 0; !err && i < settings->count; i += 2)
		err = mirror_run(
			host, NULL,
			(struct git_call){.words = GIT_WORDS("config", "-f", draft,
							     old.is.mode ? "--replace-all" : "--add",
							     settings->items[i], settings->items[i + 1])});
	return err ? err
		   : import_put(journal, path, (struct source){S_IFREG | 0644, .file = &made}, false,
				STEP_GIT_LOCKED);
}

static void add_for_new(const struct checkout *checkout, const struct strings *ours, struct strings *settings)
{
	AUTO_FREE char *work_tree = relative_path(checkout->git_dir, checkout->work_tree);

	add(settings, "core.bare", "false");
	if (!path_below(checkout->git_dir, checkout->work_tree))
		add(settings, "core.worktree", work_tree);
	for (size_t i = 0; i < ours->count; i += 2)
		for (size_t j = 0; j < ARRAY_SIZE(harmless); j++)
			if (!fnmatch(harmless[j].key, ours->items[i], 0) &&
			    !fnmatch(harmless[j].value, ours->items[i + 1], 0))
				add(settings, ours->items[i], ours->items[i + 1]);
}

static void add_submodules(const struct import *import, const struct checkout *checkout,
			   const struct strings *ours, struct strings *settings)
{
	for (const struct import *other = import->next; other; other = other->next) {
		const struct checkout *module = other->repository->checkouts;
		AUTO_FREE char *url = string_format("submodule.%s.url", module->submodule ?: "");
		AUTO_FREE char *active = string_format("submodule.%s.active", module->submodule ?: "");

		if (module->is_new && module->above == checkout && !other->obstacle &&
		    *(settings_get(ours, url) ?: "-") != '-') {
			add(settings, url, settings_get(ours, url));
			add(settings, active, "true");
		}
	}
}

/* The sandbox's index and files are those of its own patterns. */
static int stage_sparseness(const struct checkout *checkout, struct journal *journal,
			    const struct strings *ours, const struct strings *hosts, struct strings *settings)
{
	AUTO_FREE char *path = path_join(checkout->git_dir, SPARSE_PATTERNS);
	AUTO_SHOWN struct shown patterns = {0}, old = {0};
	int err = shown_at(journal->review, path, &patterns) ?: shown_on_host(journal->review, path, &old);
	bool is_sparse = settings_say_yes(ours, sparse_keys[0]);

	if (err || (!patterns.id && (is_sparse || !settings_get(ours, sparse_keys[0]))))
		return err;
	for (size_t i = 0; i < ARRAY_SIZE(sparse_keys); i++)
		if (settings_say_yes(ours, sparse_keys[i]) != settings_say_yes(hosts, sparse_keys[i]))
			add(settings, sparse_keys[i],
			    settings_say_yes(ours, sparse_keys[i]) ? "true" : "false");
	if (!patterns.id || !S_ISREG(patterns.is.mode))
		return 0;
	journal_add_edit(journal, path, STEP_FORGET);
	return shown_same_content(journal->review, &patterns, &old)
		       ? 0
		       : import_put(journal, path, (struct source){S_IFREG | 0644, .file = &patterns}, false,
				    STEP_GIT_LOCKED);
}

static int stage_pointers(const struct checkout *checkout, struct journal *journal)
{
	bool is_linked = strcmp(checkout->git_dir, checkout->repository->common) != 0;
	AUTO_FREE char *way = is_linked ? string_copy(checkout->git_dir)
					: relative_path(checkout->work_tree, checkout->git_dir);
	AUTO_FREE char *forth = string_format("gitdir: %s\n", way),
		       *back = string_format("%s/.git\n", checkout->work_tree);

	if (strcmp(way, ".git") == 0)
		return 0;
	return put_text(journal, checkout->work_tree, ".git", forth)
		       ?: is_linked ? put_text(journal, checkout->git_dir, "gitdir", back)
					      ?: put_text(journal, checkout->git_dir, "commondir", "../..\n")
				    : 0;
}

static int stage_checkout(const struct import *import, const struct landing *landing, struct journal *journal,
			  struct strings *shared)
{
	const struct checkout *checkout = landing->checkout;
	AUTO_FREE char *own_file = path_join(checkout->git_dir, "config.worktree");
	AUTO_STRINGS struct strings ours = {0}, hosts = {0}, own = {0};
	int err = settings_of(checkout, SIDE_HOST, &hosts);

	/* Settings that git rejects are none to carry. */
	settings_of(checkout, SIDE_SANDBOX, &ours);
	if (import->repository->is_new && landing == import->landings)
		add_for_new(checkout, &ours, shared);
	add_submodules(import, checkout, &ours, shared);
	if (err || landing->arrival != ARRIVAL_WHOLE)
		return err;
	return (checkout->is_new ? stage_pointers(checkout, journal) : 0)
		       ?: stage_sparseness(checkout, journal, &ours, &hosts, settings_say_yes(&hosts, "extensions.worktreeconfig") ? &own : shared)
		       ?: put_settings(import, journal, own_file, &own);
}

int import_stage_settings(const struct import *import, struct journal *journal)
{
	AUTO_FREE char *path = path_join(import->repository->common, "config");
	AUTO_STRINGS struct strings shared = {0};
	int err = 0;

	FOR_EACH_LANDING(landing, import)
		if (!err)
			err = stage_checkout(import, landing, journal, &shared);
	return err ? err : put_settings(import, journal, path, &shared);
}
