#include "base/tree.h"

#include <fts.h>
#include <sys/stat.h>

#include "base/cleanup.h"

static int remove_entry(const FTSENT *entry)
{
	switch (entry->fts_info) {
	case FTS_D:
		/* fts reads a directory only after this visit. */
		return or_errno(chmod(entry->fts_accpath, S_IRWXU));
	case FTS_DP:
	case FTS_DNR:
		return or_errno(rmdir(entry->fts_accpath));
	default:
		return or_errno(unlink(entry->fts_accpath));
	}
}

int tree_remove(const char *path)
{
	char *roots[] = {(char *)path, NULL};
	int first_error = 0;
	FTS *walk;

	if (rmdir(path) == 0)
		return 0;
	walk = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
	if (!walk)
		return last_error();
	for (const FTSENT *entry; (entry = fts_read(walk));) {
		int err = remove_entry(entry);

		if (!first_error)
			first_error = err;
	}
	fts_close(walk);
	return first_error;
}
