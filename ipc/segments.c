#include "ipc/segments.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>

#include "base/cleanup.h"
#include "ipc/directory.h"
#include "store/ledger.h"

#define FILE_PREFIX "SYSV-"
#define MAPPED_PREFIX "/" DIRECTORY_NAME "/" FILE_PREFIX

/* Each run locks bytes in a range of its own. */
#define BYTES_PER_RUN (INT64_C(1) << 31)

struct mapping {
	uint64_t start, end, offset;
	int id;
};

static int open_file(const struct object *segment, int flags)
{
	return or_errno(openat(ipc_directory.fd, directory_name(FILE_PREFIX, segment->id).text,
			       flags | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR));
}

uint64_t segment_pages(const struct object *segment)
{
	return howmany(segment->size, (uint64_t)getpagesize());
}

uint64_t segment_pages_in_use(const struct object *segment)
{
	struct stat status;

	if (fstatat(ipc_directory.fd, directory_name(FILE_PREFIX, segment->id).text, &status, 0))
		return 0;
	return status.st_blocks * DEV_BSIZE / getpagesize();
}

/* Linux's default rule for overcommitting. */
static bool could_fit_in_memory(uint64_t size)
{
	struct sysinfo machine;

	return sysinfo(&machine) == 0 && size / machine.mem_unit <= machine.totalram + machine.totalswap;
}

int segment_create_file(const struct object *segment, int flags)
{
	if (flags & SHM_HUGETLB || !(flags & SHM_NORESERVE || could_fit_in_memory(segment->size)))
		return -ENOMEM;
	AUTO_CLOSE int fd = open_file(segment, O_WRONLY | O_CREAT | O_TRUNC);

	return fd < 0 || ftruncate(fd, (off_t)(segment_pages(segment) * getpagesize())) ? -ENOMEM : 0;
}

void segment_delete_file(const struct object *segment)
{
	unlinkat(ipc_directory.fd, directory_name(FILE_PREFIX, segment->id).text, 0);
}

/* The position of any one lock from `first` to before `end`, or -1. */
static off_t find_lock(int fd, off_t first, off_t end)
{
	struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = first, .l_len = end - first};

	if (first >= end || fcntl(fd, F_OFD_GETLK, &lock) || lock.l_type == F_UNLCK || lock.l_start < first)
		return -1;
	return lock.l_start;
}

static uint64_t count_locks(int fd, off_t first, off_t end)
{
	uint64_t count = 0;

	for (off_t lowest; (lowest = find_lock(fd, first, end)) >= 0; count++) {
		for (off_t lower; (lower = find_lock(fd, first, lowest)) >= 0;)
			lowest = lower;
		first = lowest + 1;
	}
	return count;
}

bool segment_is_attached(const struct object *segment)
{
	AUTO_CLOSE int fd = open_file(segment, O_RDONLY);

	return fd < 0 ? fd != -ENOENT : find_lock(fd, 0, INT64_MAX) >= 0;
}

static char *read_maps(pid_t tid, struct buffer *text)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/maps", tid);
	return buffer_read_file(text, AT_FDCWD, path) ? NULL : text->data;
}

/* Moves on to the next line of /proc/PID/maps that shows a segment. */
static bool next_mapping(char **maps, struct mapping *mapping)
{
	for (const char *line; (line = strsep(maps, "\n"));) {
		const char *name = strstr(line, MAPPED_PREFIX);

		if (name && sscanf(name, MAPPED_PREFIX "%d", &mapping->id) == 1 && mapping->id >= 0 &&
		    sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64, &mapping->start, &mapping->end,
			   &mapping->offset) == 3)
			return true;
	}
	return false;
}

static uint64_t count_our_mappings(int id)
{
	AUTO_BUFFER struct buffer pids = {0};
	uint64_t count = 0;

	ipc_hooks->set_busy(true);
	ipc_hooks->list_processes(&pids);
	for (size_t i = 0; i < pids.size / sizeof(pid_t); i++) {
		AUTO_BUFFER struct buffer text = {0};
		char *maps = read_maps(((const pid_t *)pids.data)[i], &text);

		for (struct mapping mapping; next_mapping(&maps, &mapping);)
			count += mapping.id == id;
	}
	ipc_hooks->set_busy(false);
	return count;
}

/* Linux counts mappings. Landlock hides those of other runs from us, so there we count the locks. */
uint64_t segment_count_attachments(const struct object *segment)
{
	AUTO_CLOSE int fd = open_file(segment, O_RDONLY);
	off_t first = ipc_directory.run * BYTES_PER_RUN, end = first + BYTES_PER_RUN;
	uint64_t ours = find_lock(fd, first, end) < 0 ? 0 : count_our_mappings(segment->id);

	if (!ours)
		ours = count_locks(fd, first, end);
	return count_locks(fd, 0, first) + ours + count_locks(fd, end, INT64_MAX);
}

int ipc_segment_find(pid_t tid, uint64_t address, struct ipc_range *piece)
{
	AUTO_BUFFER struct buffer text = {0};
	char *maps = read_maps(tid, &text);

	if (!maps)
		return -ENOMEM;
	for (struct mapping mapping; next_mapping(&maps, &mapping);) {
		if (mapping.start >= address && mapping.start - address == mapping.offset) {
			*piece = (struct ipc_range){mapping.start, mapping.end - mapping.start};
			return mapping.id;
		}
	}
	return -EINVAL;
}

static long attach(const struct ipc_caller *caller, int id, int flags, uint64_t *size, int *fd)
{
	static int64_t attachments;
	struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_len = 1};
	int wanted = MAY_READ | (flags & SHM_RDONLY ? 0 : MAY_WRITE) | (flags & SHM_EXEC ? MAY_EXECUTE : 0);
	struct object segment;
	int err = object_open(caller, IPC_SEGMENT, id, wanted, &segment);

	if (err)
		return err;
	lock.l_start = ipc_directory.run * BYTES_PER_RUN + attachments++ % BYTES_PER_RUN;
	*fd = open_file(&segment, flags & SHM_RDONLY ? O_RDONLY : O_RDWR);
	if (*fd < 0 || fcntl(*fd, F_OFD_SETLK, &lock) || ledger_add_growth(LEDGER_MEMORY, *fd))
		return -ENOMEM;
	*size = segment.size;
	segment.in.time = time(NULL);
	segment.last_user = caller->pid;
	object_save(&segment);
	return 0;
}

int ipc_segment_open(const struct ipc_caller *caller, int id, int flags, uint64_t *size)
{
	AUTO_CLOSE int fd = -1;
	long err = TRANSACTION(caller, attach(caller, id, flags, size, &fd));

	return err ? (int)err : take_fd(&fd);
}

static long note_detachment(const struct ipc_caller *caller, int id)
{
	struct object segment;
	int err = object_by_id(IPC_SEGMENT, id, &segment);

	if (err)
		return err;
	segment.out.time = time(NULL);
	segment.last_user = caller->pid;
	object_save(&segment);
	return 0;
}

void ipc_segment_detached(const struct ipc_caller *caller, int id)
{
	TRANSACTION(caller, note_detachment(caller, id));
}

static long set_locked(const struct ipc_caller *caller, int id, bool locked)
{
	struct object segment;
	int err = object_by_id(IPC_SEGMENT, id, &segment);

	if (!err)
		err = object_check_owner(caller, &segment);
	if (err)
		return err;
	segment.permissions.mode = (segment.permissions.mode & ~SHM_LOCKED) | (locked ? SHM_LOCKED : 0);
	object_save(&segment);
	return 0;
}

long ipc_segment_lock(const struct ipc_caller *caller, int id, bool locked)
{
	return TRANSACTION(caller, set_locked(caller, id, locked));
}
