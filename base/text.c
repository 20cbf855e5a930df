#include "base/text.h"

#include <locale.h>
#include <pthread.h>
#include <stdbool.h>
#include <wchar.h>
#include <wctype.h>

static locale_t utf8;

static void load_utf8(void)
{
	utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* These are printable to libc, but reorder the text around them. */
static bool changes_direction(wchar_t character)
{
	return (character >= 0x202a && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
}

/* The length of the printable character that starts at `bytes`, or 0. */
static size_t printable_length(const char *bytes, size_t size)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	mbstate_t state = {0};
	wchar_t character = 0;
	locale_t previous;
	size_t length;

	if ((unsigned char)*bytes < 0x80)
		return *bytes >= ' ' && *bytes != 0x7f;
	pthread_once(&once, load_utf8);
	previous = uselocale(utf8);
	length = mbrtowc(&character, bytes, size, &state);
	if (length > size || !iswprint(character) || changes_direction(character))
		length = 0;
	uselocale(previous);
	return length;
}

void text_append_printable(struct buffer *out, const char *bytes, size_t size)
{
	for (size_t at = 0; at < size;) {
		size_t length = printable_length(bytes + at, size - at);

		if (length)
			buffer_append(out, bytes + at, length);
		else
			buffer_printf(out, "\\x%02x", (unsigned char)bytes[at]);
		at += length ? length : 1;
	}
}
