#include "base/shell.h"

#include <ctype.h>

#include "base/strings.h"
#include "base/text.h"

static bool is_plain(const char *word)
{
	for (const char *at = word; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("_-./:@,+%", *at) && (*at != '=' || at == word))
			return false;
	return *word;
}

static bool is_printable(const char *word)
{
	AUTO_BUFFER struct buffer shown = {0};

	text_append_printable(&shown, word, strlen(word));
	return shown.size == strlen(word);
}

static void append_in_quotes(struct buffer *out, const char *word)
{
	buffer_append_string(out, "'");
	for (const char *at = word; *at; at++)
		buffer_printf(out, *at == '\'' ? "'\\'%c" : "%c", *at);
	buffer_append_string(out, "'");
}

/* What printf(1) and $'...' both read. A dash at the start would be an option to the first. */
static void append_escaped(struct buffer *out, const char *word)
{
	for (const char *at = word; *at; at++) {
		bool stays =
			isprint((unsigned char)*at) && !strchr("'\\%!", *at) && (*at != '-' || at > word);

		buffer_printf(out, stays ? "%c" : "\\%03o", (unsigned char)*at);
	}
}

void shell_append_word(struct buffer *out, const char *word)
{
	if (is_plain(word)) {
		buffer_append_string(out, word);
	} else if (is_printable(word)) {
		append_in_quotes(out, word);
	} else {
		bool would_lose_end = word[strlen(word) - 1] == '\n';

		buffer_append_string(out, would_lose_end ? "$'" : "\"$(printf '");
		append_escaped(out, word);
		buffer_append_string(out, would_lose_end ? "'" : "')\"");
	}
}

char *shell_word(const char *word)
{
	struct buffer text = {0};

	shell_append_word(&text, word);
	return must_allocate(text.error ? NULL : text.data);
}
