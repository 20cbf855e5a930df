#include "cli/terminal.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/strings.h"
#include "cli/terminal_copy.h"

#define OPEN_FLAGS (O_NOCTTY | O_CLOEXEC)

enum {
	/* How long input is left for the shell or a pager, if the command is not seen to wait for it. */
	INPUT_GRACE_MS = 200,
	/* How long a command gets to stop for SIGTTOU, before we take it that it ignores the signal. */
	STOP_GRACE_MS = 1000,
	RELEASE_READS = 32, /* a pty holds less than this many reads' worth */
};

/* A description of our own can be non-blocking without surprising the shell. Another user's is not to be had.
 */
static int reopen(int fd, bool is_controlling)
{
	AUTO_FREE char *path =
		is_controlling ? string_copy("/dev/tty") : string_format("/proc/self/fd/%d", fd);
	int own = open(path, O_RDWR | O_NONBLOCK | OPEN_FLAGS);

	return own >= 0 ? own : or_errno(fcntl(fd, F_DUPFD_CLOEXEC, 0));
}

static int open_pty(struct terminal *terminal)
{
	terminal->master = posix_openpt(O_RDWR | O_NONBLOCK | OPEN_FLAGS);
	if (terminal->master < 0 || unlockpt(terminal->master) < 0)
		return last_error();
	terminal->guest_end = or_errno(ioctl(terminal->master, TIOCGPTPEER, O_RDWR | OPEN_FLAGS));
	if (terminal->guest_end < 0)
		return terminal->guest_end;
	terminal->probe = or_errno(ioctl(terminal->master, TIOCGPTPEER, O_RDONLY | O_NONBLOCK | OPEN_FLAGS));
	return terminal->probe < 0 ? terminal->probe : 0;
}

static bool is_in_foreground(const struct terminal *terminal)
{
	pid_t group = terminal->is_controlling ? tcgetpgrp(terminal->outside) : -1;

	return group < 0 || group == getpgrp();
}

static void give_modes(struct terminal *terminal)
{
	if (tcgetattr(terminal->outside, &terminal->given) == 0)
		tcsetattr(terminal->master, TCSANOW, &terminal->given);
	tcgetattr(terminal->master, &terminal->given);
	terminal->seen = terminal->given;
}

int terminal_open(struct terminal *terminal, int fd, unsigned device)
{
	int err;

	*terminal = (struct terminal){.device = device,
				      .master = -1,
				      .guest_end = -1,
				      .probe = -1,
				      .is_controlling = tcgetpgrp(fd) >= 0};
	flow_init(&terminal->in, false);
	flow_init(&terminal->out, false);
	terminal->outside = reopen(fd, terminal->is_controlling);
	err = terminal->outside < 0 ? terminal->outside : open_pty(terminal);
	if (err)
		return err;
	terminal->in_foreground = is_in_foreground(terminal);
	give_modes(terminal);
	terminal_copy_size(terminal);
	return 0;
}

static void give_back(struct terminal *terminal)
{
	if (terminal->taken_over && is_in_foreground(terminal))
		tcsetattr(terminal->outside, TCSANOW, &terminal->saved);
	terminal->taken_over = false;
}

/* Closing the master hangs the pty up. */
static void hang_up(struct terminal *terminal)
{
	give_back(terminal);
	cleanup_close(&terminal->outside);
	cleanup_close(&terminal->master);
	terminal->outside = terminal->master = -1;
}

void terminal_free(struct terminal *terminal)
{
	hang_up(terminal);
	cleanup_close(&terminal->guest_end);
	cleanup_close(&terminal->probe);
	flow_free(&terminal->in);
	flow_free(&terminal->out);
	buffer_free(&terminal->echo);
}

void terminal_start(struct terminal *terminal)
{
	close(take_fd(&terminal->guest_end));
}

void terminal_copy_size(const struct terminal *terminal)
{
	struct winsize size;

	if (ioctl(terminal->outside, TIOCGWINSZ, &size) == 0)
		ioctl(terminal->master, TIOCSWINSZ, &size);
}

static bool same_modes(const struct termios *left, const struct termios *right)
{
	return left->c_iflag == right->c_iflag && left->c_oflag == right->c_oflag &&
	       left->c_lflag == right->c_lflag && memcmp(left->c_cc, right->c_cc, sizeof(left->c_cc)) == 0;
}

/* A blocked read holds the line discipline's lock, which makes even an empty non-blocking read fail. */
static bool has_waiting_reader(const struct terminal *terminal)
{
	char none;

	return read(terminal->probe, &none, 0) < 0 && errno == EAGAIN;
}

static bool may_read(const struct terminal *terminal)
{
	return terminal->in_foreground && !terminal->finishing &&
	       (terminal->is_input || terminal->is_controlling);
}

static bool may_write(const struct terminal *terminal)
{
	return terminal->finishing || clock_now_ms() >= terminal->output_not_before;
}

static void take_over(struct terminal *terminal)
{
	struct termios raw;

	/* Finished lines first: in raw mode an end of file among them would turn into a zero byte. */
	while (terminal_copy_input(terminal))
		continue;
	if (tcgetattr(terminal->outside, &terminal->saved) < 0)
		return;
	raw = terminal->saved;
	cfmakeraw(&raw);
	raw.c_cflag = terminal->saved.c_cflag;
	if (terminal->in_pipeline && terminal->seen.c_oflag == terminal->given.c_oflag)
		raw.c_oflag = terminal->saved.c_oflag;
	terminal->taken_over = tcsetattr(terminal->outside, TCSANOW, &raw) == 0;
}

static void come_to_foreground(struct terminal *terminal)
{
	terminal->asked_to_stop = false;
	terminal->output_not_before = 0;
	terminal_copy_size(terminal);
	/* What a job sees from the background are the modes of the shell's line editor. */
	if (same_modes(&terminal->seen, &terminal->given))
		give_modes(terminal);
}

/* Once is enough: a command that ignores the signal waits for the foreground instead. */
static int stop_in_background(struct terminal *terminal, bool changed_modes)
{
	int signal = changed_modes ? SIGTTOU : 0;

	terminal->taken_over = false;
	if (terminal->asked_to_stop)
		return 0;
	if (!signal && has_waiting_reader(terminal))
		signal = SIGTTIN;
	terminal->asked_to_stop = signal != 0;
	/* Without us it would have stopped in tcsetattr, before it drew over the shell's screen. */
	if (changed_modes)
		terminal->output_not_before = clock_now_ms() + STOP_GRACE_MS;
	return signal;
}

/* Brings the terminal's modes in line with the pty's. Returns as terminal_serve() does. */
static int look(struct terminal *terminal)
{
	struct termios before = terminal->seen;
	bool was_in_foreground = terminal->in_foreground;

	tcgetattr(terminal->master, &terminal->seen);
	terminal->in_foreground = is_in_foreground(terminal);
	if (!terminal->in_foreground)
		return stop_in_background(terminal, !same_modes(&before, &terminal->seen));
	if (!was_in_foreground)
		come_to_foreground(terminal);
	if (!same_modes(&terminal->seen, &terminal->given)) {
		if (!terminal->taken_over && may_read(terminal))
			take_over(terminal);
	} else if (terminal->in_pipeline) {
		/* Only there: a shell restores the modes for each job, and still needs its Ctrl-Z. */
		give_back(terminal);
	}
	return 0;
}

/* We cannot see a command that waits in poll or select, so input that no one else takes goes to it too. */
static bool wants_input(struct terminal *terminal)
{
	struct termios modes;

	if (terminal->taken_over || has_waiting_reader(terminal))
		return true;
	if (!terminal->is_input || tcgetattr(terminal->outside, &modes) < 0)
		return false;
	if (!(modes.c_lflag & ICANON))
		return !terminal->in_pipeline && same_modes(&modes, &terminal->given);
	if (!terminal->input_since)
		terminal->input_since = clock_now_ms();
	return clock_now_ms() - terminal->input_since >= INPUT_GRACE_MS;
}

static void serve_input(struct terminal *terminal, const struct pollfd *outside)
{
	flow_drain(&terminal->in, terminal->master);
	if (!(outside->events & POLLIN) || !may_read(terminal))
		return;
	if (!(outside->revents & POLLIN))
		terminal->input_since = 0;
	else if (wants_input(terminal))
		terminal_copy_input(terminal);
	else
		terminal->input_not_before = clock_now_ms() + TERMINAL_LOOK_MS / 2;
}

void terminal_watch(const struct terminal *terminal, struct pollfd watch[2])
{
	watch[0] = (struct pollfd){.fd = terminal->outside};
	watch[1] = (struct pollfd){.fd = terminal->master};
	if (may_write(terminal))
		flow_watch(&terminal->out, &watch[1], &watch[0]);
	if (may_read(terminal) && (terminal->taken_over || clock_now_ms() >= terminal->input_not_before))
		flow_watch(&terminal->in, &watch[0], &watch[1]);
}

int terminal_serve(struct terminal *terminal, const struct pollfd watch[2])
{
	int signal;

	if (watch[0].revents & (POLLHUP | POLLERR))
		hang_up(terminal);
	if (terminal->outside < 0)
		return 0;
	/* In this order, a prompt never shows before the modes that were set for it. */
	if (flow_is_empty(&terminal->out))
		terminal_read_output(terminal);
	signal = look(terminal);
	if (may_write(terminal))
		terminal_write_output(terminal);
	serve_input(terminal, &watch[0]);
	return signal;
}

/* Returns whether the pty has no more for now. */
static bool show_output(struct terminal *terminal)
{
	if (terminal->outside < 0)
		return true;
	terminal_write_output(terminal);
	for (int reads = 0; reads < RELEASE_READS && flow_is_empty(&terminal->out); reads++) {
		if (!terminal_read_output(terminal))
			return true;
		terminal_write_output(terminal);
	}
	return false;
}

void terminal_release(struct terminal *terminal)
{
	if (may_write(terminal))
		show_output(terminal);
	give_back(terminal);
	terminal->in_foreground = terminal->asked_to_stop = false;
}

bool terminal_finish(struct terminal *terminal)
{
	terminal->finishing = true;
	return show_output(terminal);
}
