/* Content files. Each is made before the commit that names it, and removed after the one that forgets it. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/listing.h"
#include "base/path.h"
#include "store/database.h"
#include "store/ledger.h"

static int open_files(struct store *store)
{
	if (store->files >= 0)
		return 0;
	if (mkdirat(store->sandbox->dir, "files", 0700) < 0 && errno != EEXIST)
		return last_error();
	store->files = openat(store->sandbox->dir, "files", O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	return store->files < 0 ? last_error() : 0;
}

int store_file(struct store *store, int64_t content, struct store_file *file)
{
	int err = open_files(store);

	file->dir = store->files;
	snprintf(file->name, sizeof(file->name), "%" PRId64, content);
	return err;
}

static int64_t parse_id(const char *name)
{
	char *end;
	int64_t id = strtoll(name, &end, 10);

	return id > 0 && !*end ? id : 0;
}

static int64_t node_of(int64_t content)
{
	return content & (((int64_t)1 << ID_BITS) - 1);
}

int64_t store_file_id(const struct store *store, const char *path)
{
	const char *rest = path_below(path, store->sandbox->path);

	rest = rest ? path_below(rest, "files") : NULL;
	return rest ? node_of(parse_id(rest)) : 0;
}

int64_t store_new_content(const struct store *store, int64_t id)
{
	return store->epoch << ID_BITS | id;
}

bool store_is_frozen(const struct store *store, int64_t content)
{
	return content >> ID_BITS < store->frozen_below;
}

static void remove_name(int dir, const char *name)
{
	if (unlinkat(dir, name, 0) < 0 && errno == EISDIR)
		unlinkat(dir, name, AT_REMOVEDIR);
}

void store_remove_file(struct store *store, int64_t content)
{
	struct store_file file;

	if (store_file(store, content, &file))
		return;
	AUTO_CLOSE int fd =
		ledger_is_open(LEDGER_DISK) ? openat(file.dir, file.name, O_PATH | O_CLOEXEC) : -1;

	/* A directory's stand-in has the name of epoch 0, but no snapshot needs it. */
	if (store_is_frozen(store, content))
		unlinkat(file.dir, file.name, AT_REMOVEDIR);
	else
		remove_name(file.dir, file.name);
	if (fd >= 0)
		ledger_add_nameless(LEDGER_DISK, fd);
}

int store_claim_file(struct store *store, int64_t content, struct store_file *file)
{
	int err = store_file(store, content, file);

	if (err)
		return err;
	/* A run that was killed before its commit may have left a file under an id that it never got. */
	if (store->shared->writers > 1)
		remove_name(file->dir, file->name);
	return buffer_append(&store->claimed, &content, sizeof(content));
}

int store_remove_file_on_commit(struct store *store, int64_t content)
{
	return buffer_append(&store->doomed, &content, sizeof(content));
}

void content_finish(struct store *store, bool committed)
{
	const struct buffer *unwanted = committed ? &store->doomed : &store->claimed;

	for (size_t i = 0; i < unwanted->size / sizeof(int64_t); i++)
		store_remove_file(store, ((const int64_t *)unwanted->data)[i]);
	buffer_free(&store->claimed);
	buffer_free(&store->doomed);
}

void content_filter(struct store *store, bool (*is_wanted)(int64_t content, void *data), void *data)
{
	AUTO_LISTING DIR *listing =
		listing_adopt(open_files(store) ? -1 : openat(store->files, ".", O_RDONLY | O_CLOEXEC));

	for (const struct dirent *entry; (entry = listing_next(listing));)
		if (entry->d_name[0] != '.' && !is_wanted(parse_id(entry->d_name), data))
			remove_name(store->files, entry->d_name);
}

static bool may_be_named(int64_t content, void *store)
{
	struct store_node node;
	int err;

	if (!content || store_is_frozen(store, content))
		return content != 0;
	err = store_get_node(store, node_of(content), &node);
	if (err)
		return err != -ENOENT;
	store_node_free(&node);
	return node.content == content || S_ISDIR(node.mode);
}

void content_sweep(struct store *store)
{
	content_filter(store, may_be_named, store);
}
