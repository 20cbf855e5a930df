#include "cli/terminal_copy.h"

#include <ctype.h>
#include <signal.h>
#include <string.h>

#include "base/cleanup.h"

enum {
	ECHO_MAX = 1 << 16
};

static bool expands_newlines(const struct termios *modes)
{
	return (modes->c_oflag & (OPOST | ONLCR)) == (OPOST | ONLCR);
}

/* The command's own output may come in between. Then the line shows twice, and nothing is lost. */
static void skip_echo(struct terminal *terminal)
{
	struct flow *out = &terminal->out;
	size_t expected = terminal->echo.size - terminal->echo_seen;
	size_t size = expected < out->end ? expected : out->end;

	if (size && memcmp(out->bytes, terminal->echo.data + terminal->echo_seen, size) == 0) {
		out->start = size;
		terminal->echo_seen += size;
		if (size < expected)
			return;
	}
	buffer_free(&terminal->echo);
	terminal->echo_seen = 0;
}

bool terminal_read_output(struct terminal *terminal)
{
	struct flow *out = &terminal->out;

	if (flow_fill(out, terminal->master) <= 0)
		return false;
	/* A read can end between the two bytes that a newline became. */
	while (out->bytes[out->end - 1] == '\r' && out->end < FLOW_CAPACITY &&
	       read(terminal->master, out->bytes + out->end, 1) == 1)
		out->end++;
	skip_echo(terminal);
	terminal->out_is_fresh = true;
	return true;
}

static void contract_newlines(struct flow *flow)
{
	size_t end = flow->start;

	for (size_t at = flow->start; at < flow->end; at++)
		if (flow->bytes[at] != '\r' || at + 1 == flow->end || flow->bytes[at + 1] != '\n')
			flow->bytes[end++] = flow->bytes[at];
	flow->end = end;
}

void terminal_write_output(struct terminal *terminal)
{
	struct termios modes;

	if (terminal->out_is_fresh && tcgetattr(terminal->outside, &modes) == 0 && expands_newlines(&modes))
		contract_newlines(&terminal->out);
	terminal->out_is_fresh = false;
	flow_drain(&terminal->out, terminal->outside);
}

static void expect_echo(struct terminal *terminal, char typed, bool is_quoted)
{
	const struct termios *modes = &terminal->seen;

	terminal->echo.limit = ECHO_MAX;
	if (!(modes->c_lflag & ECHO))
		return;
	if (typed == '\n' && expands_newlines(modes))
		buffer_append_string(&terminal->echo, "\r\n");
	else if (is_quoted && (modes->c_lflag & ECHOCTL))
		buffer_printf(&terminal->echo, "^\b^%c", typed ^ '@');
	else
		buffer_append(&terminal->echo, &typed, 1);
}

/* Rewrites what the terminal has edited and echoed, so that the pty makes the same line of it. */
static void retype(struct terminal *terminal, bool is_line)
{
	const struct termios *modes = &terminal->seen;
	bool edits = modes->c_lflag & ICANON;
	struct flow *in = &terminal->in;
	AUTO_BUFFER struct buffer keys = {.limit = FLOW_CAPACITY};

	for (size_t i = 0; i < in->end; i++) {
		char typed = in->bytes[i];
		bool quote = is_line && edits && (modes->c_lflag & IEXTEN) && iscntrl((unsigned char)typed) &&
			     typed != '\n' && typed != '\t';

		if (quote)
			buffer_append(&keys, &modes->c_cc[VLNEXT], 1);
		buffer_append(&keys, &typed, 1);
		expect_echo(terminal, typed, quote);
	}
	if (is_line && (!in->end || (edits && in->bytes[in->end - 1] != '\n')))
		buffer_append(&keys, &modes->c_cc[VEOF], 1);
	if (keys.size)
		memcpy(in->bytes, keys.data, keys.size);
	in->end = keys.size;
}

static int signal_of_keys(const struct termios *modes, const struct flow *keys)
{
	static const struct {
		int key, signal;
	} meanings[] = {{VINTR, SIGINT}, {VQUIT, SIGQUIT}, {VSUSP, SIGTSTP}};

	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++) {
		cc_t key = modes->c_cc[meanings[i].key];

		if (key != _POSIX_VDISABLE && memchr(keys->bytes, key, keys->end))
			return meanings[i].signal;
	}
	return 0;
}

bool terminal_copy_input(struct terminal *terminal)
{
	struct pollfd ready = {.fd = terminal->outside, .events = POLLIN};
	struct termios modes;

	if (!flow_is_empty(&terminal->in) || poll(&ready, 1, 0) <= 0 || ready.revents != POLLIN ||
	    tcgetattr(terminal->outside, &modes) < 0 || flow_fill(&terminal->in, terminal->outside) < 0)
		return false;
	/* By the user's own keys, since the command can make any key mean a signal in its pty. */
	if (terminal->taken_over)
		terminal->typed_signal = signal_of_keys(&terminal->saved, &terminal->in);
	else if (modes.c_lflag & (ICANON | ECHO))
		retype(terminal, modes.c_lflag & ICANON);
	flow_drain(&terminal->in, terminal->master);
	return true;
}
