/*
 * What the supervisor needs to know from git. It is confined and cannot read the user's configuration, so it
 * asks ukrun, which answers in a short-lived child that loads libgit2. No one runs the git program, since a
 * guest may have replaced it, and a run that asks nothing loads nothing.
 *
 * A question is one packet with a pipe attached. The answer is what the pipe holds at its end, so threads
 * ask independently, and a child that crashes has given an empty answer.
 */
#pragma once

#include <limits.h>

#include "base/buffer.h"
#include "policy/policy.h"

enum {
	GIT_ANSWER_MAX = 4 << 20
};

struct git_question {
	enum {
		GIT_ASK_TRACKED,  /* with the file attached too; any answer means yes */
		GIT_ASK_SETTINGS, /* the guest's .gitconfig, a zero byte, and its ignore file */
	} kind;
	char path[PATH_MAX];
};

/* Stores the supervisor's end of a new channel in the policy, and returns ukrun's. */
int git_channel_open(struct policy *policy);

/* In ukrun: takes one question and forks a child to answer it, which the caller reaps. -EPIPE at the end. */
int git_channel_serve(const struct policy *policy, int channel);

/* In that child. `file` is the attached one, or -1. */
void git_answer(const struct policy *policy, const struct git_question *question, int file,
		struct buffer *answer);

/* In the supervisor: the contents of two MOUNT_GENERATED files. */
int git_generate_config(const struct policy *policy, struct buffer *content);
int git_generate_ignore(const struct policy *policy, struct buffer *content);
