#include "store/trust.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/message.h"
#include "base/strings.h"
#include "store/sandbox.h"
#include "store/state.h"

static char *path_of(const char *state_dir, const char *workspace)
{
	AUTO_FREE char *name = sandbox_name_for_workspace(workspace);

	return string_format("%s/" STATE_TRUSTED "/%s", state_dir, name);
}

static int make_record(struct buffer *record, const char *workspace, const struct buffer *content)
{
	buffer_append(record, workspace, strlen(workspace) + 1);
	return buffer_append(record, content->data ?: "", content->size);
}

enum trust trust_check(const char *state_dir, const char *workspace, const struct buffer *content)
{
	AUTO_BUFFER struct buffer wanted = {0}, found = {0};
	AUTO_FREE char *path = path_of(state_dir, workspace);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) || status.st_uid != geteuid() || buffer_read(&found, fd) ||
	    make_record(&wanted, workspace, content))
		return TRUST_NONE;
	return found.size == wanted.size && !memcmp(found.data, wanted.data, found.size) ? TRUST_CURRENT
											 : TRUST_OUTDATED;
}

/* Half a record would be trust in half a file, which may lack its denials. */
static int write_whole(const char *path, const char *workspace, const struct buffer *content)
{
	AUTO_BUFFER struct buffer record = {0};
	AUTO_FREE char *draft = string_format("%s.XXXXXX", path);
	AUTO_CLOSE int fd = or_errno(mkostemp(draft, O_CLOEXEC));

	if (fd < 0)
		return fd;
	int err = make_record(&record, workspace, content) ?: buffer_write(&record, fd);

	if (!err && (fsync(fd) || rename(draft, path)))
		err = last_error();
	if (err)
		unlink(draft);
	return err;
}

int trust_record(const char *state_dir, const char *workspace, const struct buffer *content)
{
	AUTO_FREE char *path = path_of(state_dir, workspace);
	const char *why_not = state_prepare(state_dir, STATE_TRUSTED);
	int err = -EACCES;

	if (!why_not && content)
		err = write_whole(path, workspace, content);
	else if (!why_not)
		err = unlink(path) == 0 || errno == ENOENT ? 0 : last_error();
	if (err)
		message("cannot write to %s: %s; set UKRUN_STATE_DIR to a directory of your own", state_dir,
			why_not ?: strerror(-err));
	return err;
}
