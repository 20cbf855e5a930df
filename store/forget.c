#include "store/forget.h"

#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "store/database.h"

int store_find(struct store *store, int64_t root, const char *path, struct store_node *node)
{
	AUTO_FREE char *names = strdup(path);
	char *rest = names;
	int entry = names ? store_get_node(store, root, node) : -ENOMEM;

	if (entry)
		return entry == -ENOENT ? STORE_NO_ENTRY : entry;
	entry = STORE_NODE;
	for (const char *name; entry >= 0 && (name = strsep(&rest, "/"));) {
		if (!*name)
			continue;
		if (entry != STORE_NODE)
			return STORE_NO_ENTRY;
		store_node_free(node);
		entry = store_lookup(store, node->id, name, node);
	}
	return entry;
}

static int append_children(struct store *store, int64_t directory, struct buffer *ids)
{
	AUTO_RESET sqlite3_stmt *query = NULL;
	int result = database_statement(store, "SELECT node FROM entry WHERE parent = ? AND node", &query);

	if (result)
		return result;
	sqlite3_bind_int64(query, 1, directory);
	while ((result = database_step(store, query)) > 0)
		buffer_append(ids, &(int64_t){sqlite3_column_int64(query, 0)}, sizeof(int64_t));
	return result ? result : ids->error;
}

/* The node has lost a name. A directory's children join `pending`, since they lose theirs. */
static int drop_link(struct store *store, struct store_node *node, struct buffer *pending)
{
	bool is_directory = S_ISDIR(node->mode);
	int err;

	if (!is_directory && --node->links > 0)
		return store_put_node(store, node);
	err = is_directory ? append_children(store, node->id, pending) : 0;
	if (!err)
		err = store_delete_node(store, node);
	if (err || !(is_directory || node->content))
		return err;
	return store_remove_file_on_commit(store, is_directory ? node->id : node->content);
}

int store_forget(struct store *store, int64_t parent, const char *name)
{
	AUTO_BUFFER struct buffer pending = {0};
	struct store_node node = {0};
	int entry = store_lookup(store, parent, name, &node);
	int err = entry > STORE_NO_ENTRY ? store_delete_entry(store, parent, name) : entry;

	if (!err && entry == STORE_NODE)
		err = drop_link(store, &node, &pending);
	store_node_free(&node);
	while (!err && pending.size) {
		int64_t id;

		pending.size -= sizeof(id);
		memcpy(&id, pending.data + pending.size, sizeof(id));
		err = id > STORE_PRIVATE_ROOT ? store_get_node(store, id, &node) : -EIO;
		if (!err)
			err = drop_link(store, &node, &pending);
		store_node_free(&node);
	}
	return err == -ENOENT ? -EIO : err;
}

int store_merges_below(struct store *store, const char *path)
{
	AUTO_RESET sqlite3_stmt *query = NULL;
	int err = database_statement(store,
				     "SELECT 1 FROM node WHERE mode & ?2 = ?3 AND (origin = ?1 OR"
				     " substr(origin, 1, length(?1) + 1) = CAST(?1 || '/' AS BLOB))",
				     &query);

	if (err)
		return err;
	database_bind_string(query, 1, path);
	sqlite3_bind_int(query, 2, S_IFMT);
	sqlite3_bind_int(query, 3, S_IFDIR);
	return database_step(store, query);
}
