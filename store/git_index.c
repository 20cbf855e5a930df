#include "store/git_index.h"

#include "store/database.h"

static int step_with(struct store *store, const char *sql, const char *path, const char *head)
{
	AUTO_RESET sqlite3_stmt *statement = NULL;
	int err = database_statement(store, sql, &statement);

	if (err)
		return err;
	database_bind_string(statement, 1, path);
	database_bind_string(statement, 2, head);
	return database_step(store, statement);
}

int store_put_index_head(struct store *store, const char *path, const char *head)
{
	return step_with(store, "REPLACE INTO git_index VALUES(?, ?)", path, head);
}

int store_index_head_differs(struct store *store, const char *path, const char *head)
{
	return step_with(store, "SELECT 1 FROM git_index WHERE path = ? AND head <> ?", path, head);
}
