#include "store/pending.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/listing.h"
#include "base/path.h"
#include "base/resolve.h"
#include "store/state.h"

#define PENDING ".pending"

enum {
	ANNOUNCE_ATTEMPTS = 16
};

const char *const phase_names[] = {
	[PHASE_NONE] = "draft",        [PHASE_PREPARED] = "prepared",   [PHASE_PLACED] = "placed",
	[PHASE_SWITCHED] = "switched", [PHASE_REVERTING] = "reverting", [PHASE_REVERTED] = "reverted",
};

/* "TOKEN-N.new" or "TOKEN-N.old", up to a slash or the end. */
static bool is_temporary_ending(const char *rest)
{
	size_t token = strspn(rest, "0123456789abcdef");
	size_t number = token && rest[token] == '-' ? strspn(rest + token + 1, "0123456789") : 0;
	const char *suffix = rest + token + 1 + number;

	return number && (!strncmp(suffix, ".new", 4) || !strncmp(suffix, ".old", 4)) &&
	       (!suffix[4] || suffix[4] == '/');
}

bool pending_is_temporary(const char *path)
{
	for (const char *at = path; (at = strstr(at, JOURNAL_TEMPORARY_PREFIX)); at++)
		if ((at == path || at[-1] == '/') &&
		    is_temporary_ending(at + strlen(JOURNAL_TEMPORARY_PREFIX)))
			return true;
	return false;
}

static int sync_directory(int dirfd, const char *path)
{
	AUTO_CLOSE int fd = or_errno(openat(dirfd, path, O_RDONLY | O_CLOEXEC));

	return fd < 0 ? fd : or_errno(fsync(fd));
}

/* Another sandbox's journal may remove the directory in between. */
static int create_notice(const struct sandbox *sandbox)
{
	AUTO_FREE char *path = string_format("../" PENDING "/%s", sandbox->name);
	int fd = -ENOENT;

	for (int attempt = 0; fd == -ENOENT && attempt < ANNOUNCE_ATTEMPTS; attempt++) {
		if (mkdirat(sandbox->dir, "../" PENDING, S_IRWXU) < 0 && errno != EEXIST)
			return last_error();
		fd = or_errno(openat(sandbox->dir, path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
	}
	return fd;
}

int pending_announce(const struct sandbox *sandbox, const struct strings *trees)
{
	AUTO_BUFFER struct buffer text = {0};
	AUTO_CLOSE int fd = create_notice(sandbox);

	if (fd < 0)
		return fd;
	for (size_t i = 0; i < trees->count; i++)
		buffer_append(&text, trees->items[i], strlen(trees->items[i]) + 1);
	return buffer_write(&text, fd)
		       ?: or_errno(fsync(fd))
		       ?: sync_directory(sandbox->dir, "../" PENDING)
		       ?: sync_directory(sandbox->dir, "..");
}

static void remove_notice(const char *area, const char *name)
{
	AUTO_FREE char *directory = path_join(area, PENDING), *path = path_join(directory, name);

	unlink(path);
	rmdir(directory);
}

void pending_withdraw(const struct sandbox *sandbox)
{
	AUTO_FREE char *area = path_parent(sandbox->path);

	remove_notice(area, sandbox->name);
}

/* In the order in which a live journal takes the names, so that it cannot slip past. */
bool pending_has_journal(const char *sandbox_path)
{
	AUTO_FREE char *path = path_join(sandbox_path, JOURNAL_UNDER_WAY);
	AUTO_CLOSE int dir = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	for (enum phase phase = PHASE_PREPARED; dir >= 0 && phase <= PHASE_REVERTED; phase++)
		if (faccessat(dir, phase_names[phase], F_OK, 0) == 0)
			return true;
	return false;
}

static bool is_in_view(const struct policy *policy, const char *tree)
{
	for (const struct mount_rule *rule = policy->mounts; rule < policy->mounts + policy->mount_count;
	     rule++)
		if ((rule->kind == MOUNT_READ_ONLY || rule->kind == MOUNT_COPY_ON_WRITE ||
		     rule->kind == MOUNT_READ_WRITE) &&
		    (path_below(tree, rule->host) || path_below(rule->host, tree)))
			return true;
	return false;
}

static bool concerns(const struct policy *policy, int notices, const char *name)
{
	AUTO_BUFFER struct buffer trees = {0};
	int err = buffer_read_file(&trees, notices, name);

	for (size_t at = 0; !err && at < trees.size; at += strlen(trees.data + at) + 1)
		if (trees.data[at] == '/' && is_in_view(policy, trees.data + at))
			return true;
	return err && err != -ENOENT;
}

/* Its writer was killed just before or after the journal's work, or the sandbox has been deleted. */
static void drop_if_abandoned(const char *area, const char *name)
{
	AUTO_FREE char *path = path_join(area, name);
	AUTO_CLOSE int dir = or_errno(open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));

	if (dir == -ENOENT || (dir >= 0 && flock(dir, LOCK_SH | LOCK_NB) == 0 && !pending_has_journal(path)))
		remove_notice(area, name);
}

static void find_announced(const struct policy *policy, const char *area, struct strings *names)
{
	AUTO_FREE char *directory = path_join(area, PENDING);
	AUTO_LISTING DIR *notices = opendir(directory);

	for (const struct dirent *entry; (entry = listing_next(notices));) {
		AUTO_FREE char *path = path_join(area, entry->d_name);

		if (!pending_has_journal(path))
			drop_if_abandoned(area, entry->d_name);
		else if (concerns(policy, dirfd(notices), entry->d_name))
			strings_add(names, entry->d_name);
	}
}

static void add_if_pending(const char *area, const char *name, struct strings *names)
{
	AUTO_FREE char *path = path_join(area, name);

	if (!strings_contain(names, name) && pending_has_journal(path))
		strings_add(names, name);
}

void pending_find(const struct policy *policy, struct strings *names)
{
	AUTO_FREE char *area = path_join(policy->state_dir, STATE_SANDBOXES);
	AUTO_FREE char *usual = sandbox_name_for_workspace(policy->workspace);

	find_announced(policy, area, names);
	/* A journal of format 1 is not announced. The run's own also matters wherever it writes. */
	add_if_pending(area, usual, names);
	if (policy->sandbox_name)
		add_if_pending(area, policy->sandbox_name, names);
}
