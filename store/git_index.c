#include "store/git_index.h"

#include <errno.h>

#include "store/database.h"

int store_put_index_head(struct store *store, const char *path, const char *head)
{
	AUTO_RESET sqlite3_stmt *insert = NULL;
	int err = database_statement(store, "REPLACE INTO git_index VALUES(?, ?)", &insert);

	if (err)
		return err;
	database_bind_string(insert, 1, path);
	database_bind_string(insert, 2, head);
	return database_step(store, insert);
}

int store_get_index_head(struct store *store, const char *path, struct buffer *head)
{
	AUTO_RESET sqlite3_stmt *query = NULL;
	int result = database_statement(store, "SELECT head FROM git_index WHERE path = ?", &query);

	if (result)
		return result;
	database_bind_string(query, 1, path);
	result = database_step(store, query);
	if (result <= 0)
		return result ? result : -ENOENT;
	return buffer_append(head, sqlite3_column_blob(query, 0), sqlite3_column_bytes(query, 0));
}
