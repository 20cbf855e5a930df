#include "store/ledger.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <uthash.h>

#include "base/cleanup.h"

enum {
	SWEEP_STEP = 256,
	HELD_MAX = 65536,
};

struct entry {
	uint64_t key[2]; /* device and inode number */
	int fd;
	bool while_nameless;
	int64_t before; /* the bytes that do not count */
	UT_hash_handle hh;
};

static struct ledger {
	pthread_mutex_t lock;
	struct entry *entries;
	size_t capacity; /* 0 until it is opened */
	size_t sweep_at;
	int64_t settled; /* the growth of files that it had no room to follow further */
} ledgers[LEDGER_COUNT];

void ledger_open(enum ledger_name name)
{
	struct rlimit descriptors = {0};

	getrlimit(RLIMIT_NOFILE, &descriptors);
	pthread_mutex_init(&ledgers[name].lock, NULL);
	ledgers[name].capacity = MIN(descriptors.rlim_max / 4 + 1, HELD_MAX);
}

bool ledger_is_open(enum ledger_name name)
{
	return ledgers[name].capacity;
}

static int reopen(int fd, int flags)
{
	char link[32];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	return or_errno(open(link, flags | O_CLOEXEC));
}

/*
 * Linux refuses a write lease while another open file exists, and a read lease while a writable one does. A
 * mapping keeps its open file. Closing ours ends the lease.
 */
static bool is_in_use(const struct entry *entry, int lease)
{
	AUTO_CLOSE int fd = reopen(entry->fd, O_RDONLY | O_NONBLOCK);

	return fd < 0 || (fcntl(fd, F_SETLEASE, lease) < 0 && errno == EAGAIN);
}

/* Returns what the entry adds to the total. */
static int64_t review(struct ledger *ledger, struct entry *entry, bool make_room)
{
	struct stat status = {0};
	int64_t growth = fstat(entry->fd, &status) ? 0 : MAX(status.st_blocks, 1) * S_BLKSIZE - entry->before;

	if (!status.st_nlink && is_in_use(entry, F_WRLCK))
		return MAX(growth, 0);
	if (status.st_nlink && !entry->while_nameless) {
		if (!make_room || is_in_use(entry, F_RDLCK))
			return MAX(growth, 0);
		ledger->settled += MAX(growth, 0);
	}
	HASH_DELETE(hh, ledger->entries, entry);
	close(entry->fd);
	free(entry);
	return 0;
}

static int64_t sweep(struct ledger *ledger)
{
	bool is_full = HASH_COUNT(ledger->entries) >= ledger->capacity;
	struct entry *entry, *next;
	int64_t total = 0;

	HASH_ITER(hh, ledger->entries, entry, next)
		total += review(ledger, entry, is_full && HASH_COUNT(ledger->entries) > ledger->capacity / 2);
	size_t left = HASH_COUNT(ledger->entries);

	ledger->sweep_at = MIN(2 * left + SWEEP_STEP, MAX(ledger->capacity, left + SWEEP_STEP));
	return total + ledger->settled;
}

static int insert(struct ledger *ledger, int fd, const struct stat *status, bool while_nameless)
{
	struct entry *known;
	uint64_t key[2];

	memset(key, 0, sizeof(key));
	key[0] = status->st_dev;
	key[1] = status->st_ino;
	HASH_FIND(hh, ledger->entries, key, sizeof(key), known);
	if (known)
		return 0;
	if (HASH_COUNT(ledger->entries) >= ledger->sweep_at)
		sweep(ledger);
	AUTO_FREE struct entry *entry = malloc(sizeof(*entry));
	AUTO_CLOSE int held = reopen(fd, O_PATH);

	if (!entry || held < 0)
		return entry ? -ENFILE : -ENOMEM;
	*entry = (struct entry){.key = {key[0], key[1]},
				.fd = held,
				.before = while_nameless ? 0 : status->st_blocks * S_BLKSIZE,
				.while_nameless = while_nameless};
	HASH_ADD(hh, ledger->entries, key, sizeof(key), entry);
	if (!entry->hh.tbl)
		return -ENOMEM;
	take_fd(&held);
	entry = NULL;
	return 0;
}

static int add(struct ledger *ledger, int fd, bool while_nameless)
{
	struct stat status;

	if (!ledger->capacity)
		return 0;
	if (fstat(fd, &status))
		return last_error();
	if (!S_ISREG(status.st_mode) || (while_nameless && status.st_nlink))
		return 0;
	pthread_mutex_lock(&ledger->lock);
	int err = insert(ledger, fd, &status, while_nameless);

	pthread_mutex_unlock(&ledger->lock);
	return err;
}

int ledger_add_growth(enum ledger_name name, int fd)
{
	return add(&ledgers[name], fd, false);
}

int ledger_add_nameless(enum ledger_name name, int fd)
{
	return add(&ledgers[name], fd, true);
}

int64_t ledger_total(enum ledger_name name)
{
	struct ledger *ledger = &ledgers[name];

	pthread_mutex_lock(&ledger->lock);
	int64_t total = sweep(ledger);

	pthread_mutex_unlock(&ledger->lock);
	return total;
}
