#include "changes/ignore.h"

#include <fcntl.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/strings.h"

/*
 * Every rule is rewritten to start at an invented top directory. Its pattern has a wildcard, because
 * libgit2 1.5 drops a negation without one unless it can tell which rule that undoes.
 */
#define TOP "w/"
#define TOP_PATTERN "/[w]/"

struct ignore_rules {
	struct ignore_rules *older;
	const struct ignore_rules *above;
	struct buffer text;
};

void ignorer_free(struct ignorer *ignorer)
{
	while (ignorer->newest) {
		AUTO_FREE struct ignore_rules *rules = ignorer->newest;

		ignorer->newest = rules->older;
		buffer_free(&rules->text);
	}
	git_repository_free(ignorer->matcher);
}

static void append_literal(struct buffer *out, const char *directory)
{
	for (const char *at = directory; *at; at++) {
		if (strchr("*?[\\", *at))
			buffer_append_string(out, "\\");
		buffer_append(out, strchr("\r\n \t", *at) ? "?" : at, 1);
	}
	if (*directory)
		buffer_append_string(out, "/");
}

static void append_rule(struct buffer *out, const char *directory, const char *line)
{
	const char *pattern = line + (*line == '!'), *slash = strchr(pattern, '/');
	bool is_anchored = slash && slash[1 + strspn(slash + 1, " ")];

	if (*line == '#' || !pattern[strspn(pattern, "/ ")])
		return;
	buffer_printf(out, "%s" TOP_PATTERN, *line == '!' ? "!" : "");
	append_literal(out, directory);
	buffer_printf(out, "%s%s\n", is_anchored ? "" : "**/", pattern + (*pattern == '/'));
}

const struct ignore_rules *ignore_add(struct ignorer *ignorer, const struct ignore_rules *above,
				      const char *directory, const struct buffer *text)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	size_t mark = strlen(byte_order_mark);
	AUTO_STRINGS struct strings lines = {0};
	struct ignore_rules *rules;

	if (text->error || !text->size)
		return above;
	lines = strings_split(text->data + (strncmp(text->data, byte_order_mark, mark) ? 0 : mark), "\r\n");
	rules = must_allocate(malloc(sizeof(*rules)));
	*rules = (struct ignore_rules){.older = ignorer->newest, .above = above};
	ignorer->newest = rules;
	for (size_t i = 0; i < lines.count; i++)
		append_rule(&rules->text, directory, lines.items[i]);
	return rules->text.size && !rules->text.error ? rules : above;
}

static char *find_global_file(void)
{
	const char *named = getenv("GIT_CONFIG_GLOBAL"), *base = getenv("XDG_CONFIG_HOME");
	__attribute__((cleanup(git_buf_dispose))) git_buf path = {0};
	AUTO_GIT(config) git_config *settings = NULL;

	if ((named ? git_config_open_ondisk(&settings, named) : git_config_open_default(&settings)) == 0 &&
	    git_config_get_path(&path, settings, "core.excludesfile") == 0)
		return string_copy(path.ptr);
	if (base && *base == '/')
		return string_format("%s/git/ignore", base);
	return string_format("%s/.config/git/ignore", getenv("HOME") ?: "");
}

const struct ignore_rules *ignore_add_global(struct ignorer *ignorer)
{
	AUTO_BUFFER struct buffer text = {.limit = IGNORE_FILE_MAX};
	AUTO_FREE char *path = NULL;

	git_start();
	path = find_global_file();
	/* Or the matcher would read the usual file once more, and not from our top. */
	git_libgit2_opts(GIT_OPT_SET_SEARCH_PATH, GIT_CONFIG_LEVEL_XDG, "");
	buffer_read_file(&text, AT_FDCWD, path);
	return ignore_add(ignorer, NULL, "", &text);
}

static void load(struct ignorer *ignorer, const struct ignore_rules *rules)
{
	AUTO_STRINGS struct strings chain = {0};

	if (!ignorer->matcher)
		ignorer->matcher = git_blank_repository(NULL);
	git_ignore_clear_internal_rules(ignorer->matcher);
	ignorer->loaded = rules;
	for (; rules; rules = rules->above)
		strings_add(&chain, rules->text.data);
	for (size_t i = chain.count; i-- > 0;)
		git_ignore_add_rule(ignorer->matcher, chain.items[i]);
}

bool ignore_matches(struct ignorer *ignorer, const struct ignore_rules *rules, const char *path,
		    bool is_directory)
{
	AUTO_FREE char *asked = NULL;
	int ignored = 0;

	if (!rules)
		return false;
	if (ignorer->loaded != rules)
		load(ignorer, rules);
	asked = string_format(TOP "%s%s", path, is_directory ? "/" : "");
	return git_ignore_path_is_ignored(&ignored, ignorer->matcher, asked) == 0 && ignored;
}
