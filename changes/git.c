#include "changes/git.h"

#include <git2/sys/repository.h>
#include <stdbool.h>

#include "base/cleanup.h"
#include "base/strings.h"

void git_start(void)
{
	static bool started;

	if (!started && git_libgit2_init() < 0)
		must_allocate(NULL);
	started = true;
}

git_repository *git_blank_repository(git_odb *objects)
{
	AUTO_GIT(config) git_config *settings = NULL;
	git_repository *repository = NULL;

	git_start();
	if (git_repository_new(&repository) < 0 || git_config_new(&settings) < 0)
		return must_allocate(NULL);
	git_repository_set_config(repository, settings);
	if (objects)
		git_repository_set_odb(repository, objects);
	return repository;
}

int git_errno(int result)
{
	if (result >= 0)
		return 0;
	return errno == ENOSPC || errno == EDQUOT || errno == ENOMEM || errno == EFBIG ? -errno : -EBADMSG;
}
