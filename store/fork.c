/* A fork is a copy of the database, and a hard link for each content file. */
#include <fcntl.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/progress.h"
#include "base/resolve.h"
#include "store/database.h"
#include "store/snapshot.h"

/* A shared one would connect the two sandboxes. */
static int copy_fifo(const struct store_file *file, int folder)
{
	struct stat status;

	if (fstatat(file->dir, file->name, &status, 0) < 0 || mkfifoat(folder, file->name, 0600) < 0)
		return last_error();
	return or_errno(
		utimensat(folder, file->name, (struct timespec[]){status.st_atim, status.st_mtim}, 0));
}

static int share_file(struct store *store, int64_t content, mode_t mode, int folder)
{
	struct store_file file;
	int err = store_file(store, content, &file);

	if (err)
		return err;
	err = S_ISFIFO(mode) ? copy_fifo(&file, folder)
			     : or_errno(linkat(file.dir, file.name, folder, file.name, 0));
	return err == -ENOENT ? -EIO : err;
}

static int share_content(struct store *store, const struct sandbox *branch)
{
	AUTO_PROGRESS struct progress progress = {.title = "Sharing files"};
	AUTO_RESET sqlite3_stmt *query = NULL;
	AUTO_CLOSE int folder = mkdirat(branch->dir, "files", S_IRWXU) < 0
					? last_error()
					: or_errno(openat(branch->dir, "files", O_PATH | O_CLOEXEC));
	int result = folder < 0 ? folder
				: database_statement(store, "SELECT content, mode FROM node WHERE content",
						     &query);

	while (!result && (result = database_step(store, query)) > 0) {
		progress_step(&progress);
		result = share_file(store, sqlite3_column_int64(query, 0), sqlite3_column_int(query, 1),
				    folder);
	}
	return result;
}

int store_fork(struct store *store, const struct sandbox *branch)
{
	AUTO_FREE char *path = path_join(branch->path, "layer.db");
	int err;

	if (!store->db)
		return 0;
	err = database_copy(store, path, "DELETE FROM snapshot");
	return err ? err : share_content(store, branch);
}
