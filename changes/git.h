/* Starting libgit2, and giving it nothing to obey: it never opens a repository's directory or settings. */
#pragma once

#include <git2.h>

#define AUTO_GIT(type) __attribute__((cleanup(cleanup_git_##type)))
#define DEFINE_GIT_CLEANUP(type)                                                                             \
	static inline void cleanup_git_##type(git_##type **object)                                           \
	{                                                                                                    \
		git_##type##_free(*object);                                                                  \
	}

DEFINE_GIT_CLEANUP(commit)
DEFINE_GIT_CLEANUP(config)
DEFINE_GIT_CLEANUP(index)
DEFINE_GIT_CLEANUP(object)
DEFINE_GIT_CLEANUP(packbuilder)
DEFINE_GIT_CLEANUP(patch)
DEFINE_GIT_CLEANUP(tree)

/* Call it before any other use of the library. It takes milliseconds, once. */
void git_start(void);

/* A repository in memory, with no files or settings. `objects` may be NULL. The caller frees it. */
git_repository *git_blank_repository(git_odb *objects);

/* 0, or the errno that best tells why a call failed. Clear errno before the call. */
int git_errno(int result);
