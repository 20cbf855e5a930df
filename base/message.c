#include "base/message.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/text.h"

enum {
	MESSAGE_MAX = 16384
};

static const char *program = "ukrun";
static const char *place = "";
static bool silent;

void message_set_program(const char *name)
{
	program = name;
}

const char *message_place(void)
{
	return place;
}

void message_set_place(const char *text)
{
	place = text;
}

void message_set_quiet(bool quiet)
{
	silent = quiet;
}

/* While ukrun relays a terminal, the terminal does not return the carriage by itself. */
static const char *line_end(void)
{
	struct termios modes;

	return tcgetattr(STDERR_FILENO, &modes) == 0 && !(modes.c_oflag & OPOST) ? "\r\n" : "\n";
}

__attribute__((format(printf, 1, 0))) static void write_line(const char *format, va_list arguments)
{
	AUTO_BUFFER struct buffer line = {0};
	char text[MESSAGE_MAX];
	int saved = errno;

	vsnprintf(text, sizeof(text), format, arguments);
	buffer_printf(&line, "%s: ", program);
	text_append_printable(&line, place, strlen(place));
	text_append_printable(&line, text, strlen(text));
	buffer_append_string(&line, line_end());
	buffer_write(&line, STDERR_FILENO);
	errno = saved;
}

void message(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	write_line(format, arguments);
	va_end(arguments);
}

void notice(const char *format, ...)
{
	va_list arguments;

	if (silent)
		return;
	va_start(arguments, format);
	write_line(format, arguments);
	va_end(arguments);
}

void invariant_broken(const char *condition, const char *file, int line)
{
	message("internal error at %s:%d: %s does not hold", file, line, condition);
	abort();
}
