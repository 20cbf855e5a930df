#include "vfs/host_reader.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "vfs/host.h"

enum {
	/*
	 * On overlayfs, and tmpfs before Linux 6.6, a position is only an index for one open file. So a
	 * listing that is left unfinished keeps its descriptor, unless this many others have been since.
	 */
	PARKED_MAX = 16,
	BATCH_SIZE = 32 << 10,
};

struct host_reader {
	struct node *directory;
	struct host_reader_owner owner;
	int fd;
	int64_t position;
	size_t size, offset;
	_Alignas(struct dirent64) char batch[BATCH_SIZE];
};

static struct host_reader *parked[PARKED_MAX];
static size_t next_to_park;

/*
 * An older listing may have stopped at the same position, and its batch lacks what has changed since. So the
 * owner's own last reader comes first, and then, for a duplicated or inherited descriptor, anyone's last.
 */
static struct host_reader *unpark(const struct node *directory, struct host_reader_owner owner,
				  int64_t position)
{
	struct host_reader **last = NULL;

	for (size_t age = 1; position && age <= PARKED_MAX; age++) {
		struct host_reader **slot = &parked[(next_to_park + PARKED_MAX - age) % PARKED_MAX];

		if (!*slot || (*slot)->directory != directory || (*slot)->position != position)
			continue;
		if ((*slot)->owner.tgid == owner.tgid && (*slot)->owner.fd == owner.fd)
			return take_pointer(*slot);
		last = last ?: slot;
	}
	return last ? take_pointer(*last) : NULL;
}

int host_reader_open(struct node *directory, struct host_reader_owner owner, int64_t position,
		     struct host_reader **reader)
{
	AUTO_CLOSE int fd = -1;

	*reader = unpark(directory, owner, position);
	if (*reader) {
		(*reader)->owner = owner;
		return 0;
	}
	fd = host_open(directory, O_RDONLY | O_DIRECTORY);
	if (fd < 0)
		return fd;
	if (position && lseek(fd, position, SEEK_SET) < 0)
		return last_error();
	*reader = malloc(sizeof(**reader));
	if (!*reader)
		return -ENOMEM;
	(*reader)->directory = node_get(directory);
	(*reader)->owner = owner;
	(*reader)->fd = take_fd(&fd);
	(*reader)->position = position;
	(*reader)->size = (*reader)->offset = 0;
	return 0;
}

static const struct dirent64 *current(const struct host_reader *reader)
{
	return reader->offset < reader->size ? (const struct dirent64 *)(reader->batch + reader->offset)
					     : NULL;
}

int host_reader_peek(struct host_reader *reader, const struct dirent64 **entry)
{
	if (!current(reader)) {
		ssize_t size = getdents64(reader->fd, reader->batch, sizeof(reader->batch));

		if (size < 0)
			return last_error();
		reader->size = size;
		reader->offset = 0;
	}
	*entry = current(reader);
	return 0;
}

void host_reader_advance(struct host_reader *reader)
{
	const struct dirent64 *entry = current(reader);

	reader->position = entry->d_off;
	reader->offset += entry->d_reclen;
}

bool host_reader_has(const struct host_reader *reader, const char *name)
{
	struct stat status;

	return fstatat(reader->fd, name, &status, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT) == 0;
}

void host_reader_close(struct host_reader *reader)
{
	if (!reader)
		return;
	node_put(reader->directory);
	close(reader->fd);
	free(reader);
}

void host_reader_park(struct host_reader *reader)
{
	if (!reader)
		return;
	host_reader_close(parked[next_to_park]);
	parked[next_to_park] = reader;
	next_to_park = (next_to_park + 1) % PARKED_MAX;
}

void host_readers_forget(void)
{
	for (size_t i = 0; i < PARKED_MAX; i++)
		host_reader_close(take_pointer(parked[i]));
}
