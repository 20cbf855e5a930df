#include "base/quote.h"

#include <stdbool.h>
#include <string.h>

#include "base/text.h"

static bool is_plain(const char *name)
{
	AUTO_BUFFER struct buffer printable = {0};
	size_t size = strlen(name);

	text_append_printable(&printable, name, size);
	return !printable.error && printable.size == size && !strpbrk(name, "\"\\");
}

static void append_escaped(struct buffer *out, unsigned char byte)
{
	static const char special[] = "\a\b\t\n\v\f\r\"\\", letters[] = "abtnvfr\"\\";
	const char *found = strchr(special, byte);

	if (found)
		buffer_printf(out, "\\%c", letters[found - special]);
	else if (byte < ' ' || byte > '~')
		buffer_printf(out, "\\%03o", byte);
	else
		buffer_append(out, &byte, 1);
}

void quote_append_name(struct buffer *out, const char *name)
{
	if (is_plain(name)) {
		buffer_append_string(out, name);
		return;
	}
	buffer_append_string(out, "\"");
	for (; *name; name++)
		append_escaped(out, (unsigned char)*name);
	buffer_append_string(out, "\"");
}
