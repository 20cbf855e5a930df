#include "policy/git.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/packet.h"
#include "policy/files.h"

enum {
	/* A guest under --rw can put a FIFO where libgit2 expects a file. */
	ANSWER_SECONDS = 5,
	MAX_ATTACHED = 2,
};

int git_channel_open(struct policy *policy)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return last_error();
	policy->git_channel = ends[0];
	return ends[1];
}

static int send_question(int channel, const struct git_question *question, int answer_pipe, int file)
{
	int fds[MAX_ATTACHED] = {answer_pipe, file};
	struct iovec data = {(void *)question, sizeof(*question)};
	ssize_t size = packet_send(channel, &(struct packet){&data, 1, fds, file < 0 ? 1 : 2}, 0);

	return size < 0 ? (int)size : 0;
}

static int ask(const struct policy *policy, const struct git_question *question, int file,
	       struct buffer *answer)
{
	int ends[2], err;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return last_error();
	err = send_question(policy->git_channel, question, ends[1], file);
	close(ends[1]);
	if (!err)
		err = buffer_read(answer, ends[0]);
	close(ends[0]);
	return err;
}

bool policy_git_tracks(const struct policy *policy, const char *path, int fd)
{
	struct git_question question = {.kind = GIT_ASK_TRACKED};
	AUTO_BUFFER struct buffer answer = {.limit = 1};

	if (snprintf(question.path, sizeof(question.path), "%s", path) >= (int)sizeof(question.path))
		return false;
	return ask(policy, &question, fd, &answer) == 0 && answer.size > 0;
}

/* Nearly every git command reads both files, so one answer holds both, and is kept. */
static int generate(const struct policy *policy, bool second, struct buffer *content)
{
	static const struct git_question question = {.kind = GIT_ASK_SETTINGS};
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct buffer answer = {.limit = GIT_ANSWER_MAX};
	const char *text = "";
	int err;

	pthread_mutex_lock(&lock);
	if (!answer.size && ask(policy, &question, -1, &answer))
		buffer_free(&answer);
	if (answer.size && strlen(answer.data) < answer.size)
		text = answer.data + (second ? strlen(answer.data) + 1 : 0);
	err = *text ? buffer_append_string(content, text) : -ENOENT;
	pthread_mutex_unlock(&lock);
	return err;
}

int git_generate_config(const struct policy *policy, struct buffer *content)
{
	return generate(policy, false, content);
}

int git_generate_ignore(const struct policy *policy, struct buffer *content)
{
	return generate(policy, true, content);
}

static _Noreturn void answer_and_exit(const struct policy *policy, const struct git_question *question,
				      const int fds[MAX_ATTACHED])
{
	struct buffer answer = {.limit = GIT_ANSWER_MAX};
	sigset_t alarms;

	sigemptyset(&alarms);
	sigaddset(&alarms, SIGALRM);
	signal(SIGALRM, SIG_DFL);
	sigprocmask(SIG_UNBLOCK, &alarms, NULL);
	alarm(ANSWER_SECONDS);
	git_answer(policy, question, fds[1], &answer);
	_exit(buffer_write(&answer, fds[0]) ? EXIT_FAILURE : EXIT_SUCCESS);
}

int git_channel_serve(const struct policy *policy, int channel)
{
	struct git_question question;
	struct iovec data = {&question, sizeof(question)};
	int fds[MAX_ATTACHED];
	ssize_t size = packet_receive(channel, &(struct packet){&data, 1, fds, MAX_ATTACHED});

	if (size <= 0)
		return -EPIPE;
	question.path[sizeof(question.path) - 1] = 0;
	if (size == sizeof(question) && fds[0] >= 0 && fork() == 0)
		answer_and_exit(policy, &question, fds);
	cleanup_close(&fds[0]);
	cleanup_close(&fds[1]);
	return 0;
}
