#include "store/snapshot.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/listing.h"
#include "base/progress.h"
#include "base/strings.h"
#include "store/database.h"

#define FOLDER "snapshots"

static char *file_of(const struct store *store, int64_t epoch)
{
	return string_format("%s/" FOLDER "/%" PRId64, store->sandbox->path, epoch);
}

static void label_automatic(struct snapshots *list)
{
	size_t age = 0;

	for (size_t i = list->count; i-- > 0;) {
		if (!list->items[i].automatic)
			continue;
		list->items[i].label =
			age ? string_format(SNAPSHOT_PREVIOUS "~%zu", age) : string_copy(SNAPSHOT_PREVIOUS);
		age++;
	}
}

int snapshots_read(struct store *store, struct snapshots *list)
{
	AUTO_RESET sqlite3_stmt *query = NULL;
	int result =
		database_statement(store, "SELECT epoch, time, label FROM snapshot ORDER BY epoch", &query);

	if (result)
		return result == -ENOENT ? 0 : result;
	while ((result = database_step(store, query)) > 0) {
		const char *label = (const char *)sqlite3_column_text(query, 2);

		list->items = must_allocate(reallocarray(list->items, list->count + 1, sizeof(*list->items)));
		list->items[list->count++] = (struct snapshot){.epoch = sqlite3_column_int64(query, 0),
							       .time = sqlite3_column_int64(query, 1),
							       .label = label ? string_copy(label) : NULL,
							       .automatic = !label};
	}
	label_automatic(list);
	return result;
}

const struct snapshot *snapshots_find(const struct snapshots *list, const char *label)
{
	for (size_t i = 0; i < list->count; i++)
		if (strcmp(list->items[i].label, label) == 0)
			return &list->items[i];
	return NULL;
}

void snapshots_free(struct snapshots *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->items[i].label);
	free(list->items);
	*list = (struct snapshots){0};
}

static int sync_file(int dir, const char *path)
{
	AUTO_CLOSE int fd = or_errno(openat(dir, path, O_RDONLY | O_CLOEXEC));

	return fd < 0 ? fd : or_errno(fsync(fd));
}

/* No snapshot has the current epoch, so whatever has such a name was left by a command that was killed. */
static void remove_draft(const char *path)
{
	static const char *const endings[] = {"", "-journal", "-wal", "-shm"};

	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		AUTO_FREE char *name = string_format("%s%s", path, endings[i]);

		unlink(name);
	}
}

static int write_file(const struct store *store)
{
	AUTO_FREE char *path = file_of(store, store->epoch);
	int err;

	if (mkdirat(store->sandbox->dir, FOLDER, S_IRWXU) < 0 && errno != EEXIST)
		return last_error();
	remove_draft(path);
	/* Out of WAL mode, so that reading it makes no files beside it. */
	err = database_copy(store, path, "PRAGMA user_version; PRAGMA journal_mode = OFF");
	if (!err)
		err = sync_file(AT_FDCWD, path);
	if (err)
		remove_draft(path);
	return err ? err : sync_file(store->sandbox->dir, FOLDER);
}

static int add_row(struct store *store, const char *label)
{
	AUTO_RESET sqlite3_stmt *insert = NULL;
	int err = database_statement(store, "INSERT INTO snapshot VALUES(?, ?, ?)", &insert);

	if (err)
		return err;
	sqlite3_bind_int64(insert, 1, store->epoch);
	database_bind_string(insert, 2, label);
	sqlite3_bind_int64(insert, 3, clock_read(CLOCK_REALTIME));
	return database_step(store, insert);
}

static int delete_rows(struct store *store, const char *sql, int64_t parameter)
{
	AUTO_RESET sqlite3_stmt *removal = NULL;
	int err = database_statement(store, sql, &removal);

	if (err)
		return err;
	sqlite3_bind_int64(removal, 1, parameter);
	err = database_step(store, removal);
	store->has_garbage |= sqlite3_changes(store->db) > 0;
	return err;
}

int snapshot_save(struct store *store, const char *label)
{
	int err = store->epoch < EPOCH_MAX ? write_file(store) : -EOVERFLOW;

	if (!err)
		err = add_row(store, label);
	if (!err)
		err = database_run(store, "UPDATE meta SET value = value + 1 WHERE key = 'epoch'");
	if (err)
		return err;
	store->frozen_below = ++store->epoch;
	return delete_rows(store,
			   "DELETE FROM snapshot WHERE epoch IN (SELECT epoch FROM snapshot"
			   " WHERE label IS NULL ORDER BY epoch DESC LIMIT -1 OFFSET ?)",
			   SNAPSHOT_PREVIOUS_KEPT);
}

int snapshot_delete(struct store *store, const struct snapshot *snapshot)
{
	return delete_rows(store, "DELETE FROM snapshot WHERE epoch = ?", snapshot->epoch);
}

int snapshot_open(struct store **saved, const struct store *store, const struct snapshot *snapshot)
{
	AUTO_FREE char *path = file_of(store, snapshot->epoch);
	struct store *reader = must_allocate(database_new(store->sandbox));
	int err = database_connect_snapshot(reader, path);

	if (err)
		store_close(reader);
	else
		*saved = reader;
	return err;
}

/* Appends the layer's content ids, as int64_t. */
static int list_content(struct store *store, struct buffer *ids)
{
	AUTO_RESET sqlite3_stmt *query = NULL;
	int result = database_statement(store, "SELECT content FROM node WHERE content", &query);

	if (result)
		return result;
	while ((result = database_step(store, query)) > 0)
		buffer_append(ids, &(int64_t){sqlite3_column_int64(query, 0)}, sizeof(int64_t));
	return result ? result : ids->error;
}

static int list_saved_content(const struct store *store, const struct snapshot *snapshot, struct buffer *ids)
{
	struct store *saved = NULL;
	int err = snapshot_open(&saved, store, snapshot);

	if (!err)
		err = list_content(saved, ids);
	store_close(saved);
	return err;
}

static int check_whole(struct store *store, const struct snapshot *snapshot)
{
	AUTO_BUFFER struct buffer ids = {.limit = SIZE_MAX / 2};
	int err = list_saved_content(store, snapshot, &ids);
	AUTO_PROGRESS struct progress progress = {.title = "Checking the snapshot",
						  .total = ids.size / sizeof(int64_t)};

	for (size_t i = 0; !err && i < progress.total; i++) {
		struct store_file file;

		progress_step(&progress);
		err = store_file(store, ((const int64_t *)ids.data)[i], &file);
		if (!err && faccessat(file.dir, file.name, F_OK, 0) < 0)
			err = -EIO;
	}
	return err;
}

static int empty_tables(struct store *store)
{
	return database_run(store, "DELETE FROM main.node; DELETE FROM main.entry; DELETE FROM main.xattr;"
				   "DELETE FROM main.covered; DELETE FROM main.note");
}

static int attach(struct store *store, const struct snapshot *snapshot)
{
	AUTO_FREE char *path = file_of(store, snapshot->epoch);
	AUTO_RESET sqlite3_stmt *statement = NULL;
	int err = database_statement(store, "ATTACH ? AS saved", &statement);

	if (err)
		return err;
	sqlite3_bind_text(statement, 1, path, -1, SQLITE_TRANSIENT);
	return database_step(store, statement);
}

int snapshot_restore(struct store *store, const struct snapshot *snapshot)
{
	int err = check_whole(store, snapshot);

	if (!err)
		err = attach(store, snapshot);
	if (!err)
		err = empty_tables(store);
	return err ? err
		   : database_run(store, "INSERT INTO main.node SELECT * FROM saved.node;"
					 "INSERT INTO main.entry SELECT * FROM saved.entry;"
					 "INSERT INTO main.xattr SELECT * FROM saved.xattr;"
					 "INSERT INTO main.covered SELECT * FROM saved.covered;"
					 "INSERT INTO main.note SELECT * FROM saved.note");
}

int store_clear(struct store *store)
{
	int err = empty_tables(store);

	return err ? err : database_run(store, database_roots);
}

static int compare_ids(const void *a, const void *b)
{
	int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;

	return (first > second) - (first < second);
}

/* Snapshots share most of their content, so this keeps the list as short as the folder. */
static void sort_distinct(struct buffer *list)
{
	int64_t *ids = (int64_t *)list->data;
	size_t count = list->size / sizeof(*ids), kept = 0;

	if (count)
		qsort(ids, count, sizeof(*ids), compare_ids);
	for (size_t i = 0; i < count; i++)
		if (!kept || ids[i] != ids[kept - 1])
			ids[kept++] = ids[i];
	list->size = kept * sizeof(*ids);
}

static bool is_listed(int64_t content, void *data)
{
	const struct buffer *ids = data;

	return ids->size &&
	       bsearch(&content, ids->data, ids->size / sizeof(content), sizeof(content), compare_ids);
}

static void remove_unlisted_files(const struct store *store, const struct snapshots *list)
{
	AUTO_FREE char *folder = string_format("%s/" FOLDER, store->sandbox->path);
	AUTO_LISTING DIR *listing = opendir(folder);

	for (const struct dirent *entry; (entry = listing_next(listing));) {
		int64_t epoch = strtoll(entry->d_name, NULL, 10);
		size_t i = 0;

		while (i < list->count && list->items[i].epoch != epoch)
			i++;
		if (i == list->count)
			unlinkat(dirfd(listing), entry->d_name, 0);
	}
}

/* Any doubt keeps everything, until the next snapshot is deleted. */
static void collect_garbage(struct store *store)
{
	AUTO_BUFFER struct buffer ids = {.limit = SIZE_MAX / 2};
	AUTO_SNAPSHOTS struct snapshots list = {0};
	int err = snapshots_read(store, &list);

	if (err)
		return;
	remove_unlisted_files(store, &list);
	err = list_content(store, &ids);
	for (size_t i = 0; !err && i <= list.count; i++) {
		sort_distinct(&ids);
		if (i < list.count)
			err = list_saved_content(store, &list.items[i], &ids);
	}
	if (!err)
		content_filter(store, is_listed, &ids);
}

int snapshots_finish(struct store *store, int err)
{
	int ending = store_finish(store, !err);

	if (err || ending)
		return err ? err : ending;
	/* The commit must be on disk before the files that it forgot are gone. */
	if (store->has_garbage && store_sync(store) == 0)
		collect_garbage(store);
	store->has_garbage = false;
	return store_finish(store, true);
}
