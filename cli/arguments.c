#include "cli/arguments.h"

#include <ctype.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/message.h"

/* Not getopt_long: it accepts abbreviations, and each new option would break some script that used one. */

static int refuse_unknown(const char *word)
{
	const char *start = word + strspn(word, "-");
	AUTO_FREE char *name = must_allocate(strndup(start, strcspn(start, "=")));
	const struct option_spec *nearest = option_nearest(name);
	int shown = (int)strcspn(word, "=");

	if (nearest)
		message("unknown option %.*s; did you mean --%s?", shown, word, nearest->name);
	else
		message("unknown option %.*s; see ukrun --help", shown, word);
	return -EINVAL;
}

/* Takes the next word as the value, unless `attached` is one. */
static int apply(struct settings *settings, const struct option_spec *option, const char *attached,
		 char *const **words)
{
	if (option->argument && !attached && **words && strncmp(**words, "--", 2) != 0)
		attached = *(*words)++;
	return option_apply(option, settings, attached);
}

static int parse_long(struct settings *settings, const char *word, char *const **words)
{
	const char *equals = strchrnul(word, '=');
	AUTO_FREE char *name = must_allocate(strndup(word + 2, equals - word - 2));
	const struct option_spec *option = option_find(name);

	if (!option)
		return refuse_unknown(word);
	if (*equals && !option->argument) {
		message("--%s takes no value; write it alone", name);
		return -EINVAL;
	}
	return apply(settings, option, *equals ? equals + 1 : NULL, words);
}

static const struct option_spec *find_letter(char letter)
{
	for (size_t i = 0; i < option_count; i++)
		if (option_table[i].letter == letter)
			return &option_table[i];
	return NULL;
}

static int parse_letters(struct settings *settings, const char *word, char *const **words)
{
	/* Otherwise -env would pass a variable called nv. */
	if (option_find(word + 1))
		return refuse_unknown(word);
	for (const char *at = word + 1; *at; at++) {
		const struct option_spec *option = find_letter(*at);
		int err =
			option ? apply(settings, option, at[1] ? at + 1 : NULL, words) : refuse_unknown(word);

		if (err || option->argument)
			return err;
	}
	return 0;
}

/* As in a shell, so that ./a=b is a command. */
static bool is_assignment(const char *word)
{
	const char *at = word;

	while (isalnum((unsigned char)*at) || *at == '_')
		at++;
	return at > word && *at == '=' && !isdigit((unsigned char)*word);
}

int arguments_parse(struct settings *settings, char *const *words)
{
	while (*words && (*words)[0] == '-' && (*words)[1]) {
		const char *word = *words++;
		int err;

		if (strcmp(word, "--") == 0)
			break;
		err = word[1] == '-' ? parse_long(settings, word, &words)
				     : parse_letters(settings, word, &words);
		if (err)
			return err;
	}
	for (; *words && is_assignment(*words); words++)
		if (option_apply(option_find("env"), settings, *words))
			return -EINVAL;
	for (; *words; words++)
		strings_add(&settings->command, *words);
	return 0;
}

static void append_option(struct buffer *out, const struct option_spec *option)
{
	AUTO_FREE char *usage =
		string_format("--%s %s", option->name, option->argument ? option->argument : "");

	if (option->heading)
		buffer_printf(out, "\n%s:\n", option->heading);
	if (option->letter)
		buffer_printf(out, "  -%c, ", option->letter);
	else
		buffer_append_string(out, "      ");
	buffer_printf(out, "%-25s %s\n", usage, option->help);
}

void arguments_append_help(struct buffer *out)
{
	buffer_append_string(out,
			     "Usage: ukrun [OPTION]... [--] [NAME=VALUE]... [COMMAND [ARG]...]\n"
			     "Run COMMAND, or else $SHELL, in a sandbox. It sees this project, the system\n"
			     "and your toolchains, but no secrets. What it writes stays in the sandbox.\n");
	for (size_t i = 0; i < option_count; i++)
		append_option(out, &option_table[i]);
	buffer_append_string(out,
			     "\nThe exit status is the command's, or 125 if ukrun fails, 126 if the command\n"
			     "cannot run, and 127 if it is not found.\n");
}
