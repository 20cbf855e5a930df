/*
 * What one step does on the host. The new file waits under one temporary name, and the old one retires to
 * another, so which of the two exist tells how far the step has come, and undoing it needs no space.
 */
#include <fcntl.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "changes/journal.h"

/* Where a step's three names are. */
struct site {
	int anchor, parent; /* the second is an error while the directory does not exist */
	const char *name;
	struct step_name new, old;
};

#define AUTO_SITE __attribute__((cleanup(site_close)))

static void site_close(struct site *site)
{
	cleanup_close(&site->anchor);
	cleanup_close(&site->parent);
}

static struct site site_open(const struct journal *journal, const struct step *step)
{
	return (struct site){
		.anchor = disk_open_prefix(step->path, step->anchor, O_PATH),
		.parent = disk_open_parent(step->path),
		.name = basename(step->path),
		.new = step_temporary_name(journal, step, "new"),
		.old = step_temporary_name(journal, step, "old"),
	};
}

static bool exists(int directory, const char *name)
{
	struct stat status;

	return directory >= 0 && fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

static bool is_file(int64_t mode)
{
	return mode && !S_ISDIR(mode);
}

static int change_mode(const struct site *site, mode_t mode)
{
	struct stat status;

	if (site->parent < 0 || fstatat(site->parent, site->name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return site->parent < 0 ? site->parent : last_error();
	if (!S_ISDIR(status.st_mode))
		return -ENOENT;
	/* The set-group-id and sticky bits are the host's business. */
	mode = (mode & ACCESSPERMS) | (status.st_mode & (S_ISGID | S_ISVTX));
	return or_errno(fchmodat(site->parent, site->name, mode, AT_SYMLINK_NOFOLLOW));
}

/* NFS and some others lack the flag. */
static int rename_to_free_name(int from, const char *old, int to, const char *new)
{
	int err = or_errno(renameat2(from, old, to, new, RENAME_NOREPLACE));

	if (err != -EINVAL)
		return err;
	return exists(to, new) ? -EEXIST : or_errno(renameat(from, old, to, new));
}

static int place_link(const struct journal *journal, const struct step *step, const struct site *site)
{
	AUTO_BUFFER struct buffer text = {0};
	int err = buffer_read_file(&text, journal->dir, step_saved_name(step, "new").text);

	return err ? err : or_errno(symlinkat(text.data, site->anchor, site->new.text));
}

static int place_file(const struct journal *journal, const struct step *step, const struct site *site)
{
	AUTO_CLOSE int from =
		or_errno(openat(journal->dir, step_saved_name(step, "new").text, O_RDONLY | O_CLOEXEC));
	AUTO_CLOSE int to = disk_copy(from, site->anchor, site->new.text);
	struct stat old, saved;

	if (to < 0)
		return to;
	/* An edit in place would have kept the owner. Where we may not give a file away, it becomes ours. */
	if (S_ISREG(step->before.mode) && fstatat(site->parent, site->name, &old, AT_SYMLINK_NOFOLLOW) == 0 &&
	    fchown(to, old.st_uid, old.st_gid) < 0 && errno != EPERM && errno != EINVAL)
		return last_error();
	/* All get one time, so that no build product looks older than its source. */
	if (fstatat(journal->dir, "prepared", &saved, 0) < 0 ||
	    futimens(to, (struct timespec[]){saved.st_mtim, saved.st_mtim}) < 0)
		return last_error();
	return or_errno(fchmod(to, step->after & ALLPERMS));
}

int step_place(const struct journal *journal, const struct step *step)
{
	AUTO_SITE struct site site = site_open(journal, step);

	if (site.anchor < 0)
		return site.anchor == -ENOENT ? -ESTALE : site.anchor;
	/* Directories stay open to us until the end. */
	if (S_ISDIR(step->before.mode) &&
	    (S_ISDIR(step->after) || (step->before.mode & S_IRWXU) != S_IRWXU)) {
		int err = change_mode(&site, step->before.mode | S_IRWXU);

		if (err)
			return err == -ENOENT ? -ESTALE : err;
	}
	if (!is_file(step->after))
		return 0;
	if (exists(site.anchor, site.new.text) && unlinkat(site.anchor, site.new.text, 0) < 0)
		return last_error();
	return S_ISLNK(step->after) ? place_link(journal, step, &site) : place_file(journal, step, &site);
}

/* Moving one name of a file changes the ctime of its others, so that counts only before the first move. */
static int check(const struct step *step, bool with_ctime)
{
	struct store_version now;
	int err = disk_look(step->path, &now, NULL);

	if (err)
		return err;
	if (S_ISDIR(step->before.mode))
		return S_ISDIR(now.mode) ? 0 : -ESTALE;
	if (!with_ctime)
		now.ctime = step->before.ctime;
	return version_equal(&now, &step->before) ? 0 : -ESTALE;
}

int step_check(const struct journal *journal, const struct step *step)
{
	AUTO_FREE char *lock = step->flags & STEP_GIT_LOCKED ? string_format("%s.lock", step->path) : NULL;

	(void)journal;
	return lock && access(lock, F_OK) == 0 ? -EBUSY : check(step, true);
}

/* One that has gained a file stays. If a file is to take its place, that fails later. */
static int remove_directory(const struct site *site)
{
	int err =
		site->parent < 0 ? site->parent : or_errno(unlinkat(site->parent, site->name, AT_REMOVEDIR));

	return err == -ENOENT || err == -ENOTDIR || err == -ENOTEMPTY ? 0 : err;
}

static int make_directory(const struct site *site, mode_t mode)
{
	int err = site->parent < 0
			  ? site->parent
			  : or_errno(mkdirat(site->parent, site->name, (mode & ACCESSPERMS) | S_IRWXU));

	return err == -EEXIST ? 0 : err;
}

int step_take_out(const struct journal *journal, const struct step *step)
{
	AUTO_SITE struct site site = {.anchor = -1, .parent = -1};
	int err;

	if (!step->before.mode || (step->after && S_ISDIR(step->before.mode) == S_ISDIR(step->after)))
		return 0;
	site = site_open(journal, step);
	if (S_ISDIR(step->before.mode))
		return remove_directory(&site);
	if (exists(site.anchor, site.old.text))
		return 0;
	err = check(step, false);
	return err ? err : or_errno(renameat(site.parent, site.name, site.anchor, site.old.text));
}

/* The name never goes missing, unless we may not link the old file. */
static int replace(const struct step *step, const struct site *site)
{
	bool retired = exists(site->anchor, site->old.text);
	int err = retired && !exists(site->parent, site->name) ? 0 : check(step, false);

	if (!err && !retired && linkat(site->parent, site->name, site->anchor, site->old.text, 0) < 0)
		err = or_errno(renameat(site->parent, site->name, site->anchor, site->old.text));
	return err ? err : or_errno(renameat(site->anchor, site->new.text, site->parent, site->name));
}

int step_put_in(const struct journal *journal, const struct step *step)
{
	AUTO_SITE struct site site = site_open(journal, step);
	int err;

	if (!is_file(step->after))
		return step->after && !S_ISDIR(step->before.mode) ? make_directory(&site, step->after) : 0;
	if (site.anchor < 0 || site.parent < 0)
		return -ESTALE;
	/* It is in place already, unless someone has cleaned up after an interrupted apply. */
	if (!exists(site.anchor, site.new.text))
		return exists(site.parent, site.name) && check(step, false) ? 0 : -ESTALE;
	if (is_file(step->before.mode))
		return replace(step, &site);
	err = rename_to_free_name(site.anchor, site.new.text, site.parent, site.name);
	return err == -EEXIST ? -ESTALE : err;
}

bool step_is_intact(const struct journal *journal, const struct step *step)
{
	AUTO_BUFFER struct buffer text = {0};
	AUTO_SHOWN struct shown host = {0};
	AUTO_CLOSE int saved = -1, now = -1;

	if (shown_on_host(journal->review, step->path, &host) ||
	    (host.is.mode & S_IFMT) != (step->after & S_IFMT))
		return false;
	if (!is_file(step->after))
		return true;
	saved = or_errno(openat(journal->dir, step_saved_name(step, "new").text, O_RDONLY | O_CLOEXEC));
	if (host.target)
		return saved >= 0 && !buffer_read(&text, saved) && strcmp(text.data, host.target) == 0;
	now = shown_open(journal->review, &host);
	return now == -EACCES ? host.is.mode == step->after : disk_same_content(saved, now);
}

/* Undoes step_put_in(). What the user has edited since a crash is left alone. */
int step_withdraw(const struct journal *journal, const struct step *step)
{
	AUTO_SITE struct site site = site_open(journal, step);

	if (!is_file(step->after))
		return step->after && !S_ISDIR(step->before.mode) ? remove_directory(&site) : 0;
	if (exists(site.anchor, site.new.text) || !step_is_intact(journal, step))
		return 0;
	if (!is_file(step->before.mode))
		return or_errno(renameat(site.parent, site.name, site.anchor, site.new.text));
	return exists(site.anchor, site.old.text)
		       ? or_errno(renameat(site.anchor, site.old.text, site.parent, site.name))
		       : 0;
}

/* Undoes step_take_out(). */
int step_bring_back(const struct journal *journal, const struct step *step)
{
	AUTO_SITE struct site site = site_open(journal, step);
	int err;

	if (S_ISDIR(step->before.mode))
		return site.anchor == -ENOENT ? 0 : make_directory(&site, step->before.mode);
	if (!exists(site.anchor, site.old.text))
		return 0;
	err = rename_to_free_name(site.anchor, site.old.text, site.parent, site.name);
	return err == -EEXIST ? 0 : err;
}

int step_tidy(const struct journal *journal, const struct step *step)
{
	AUTO_SITE struct site site = site_open(journal, step);
	const char *const names[] = {site.new.text, site.old.text};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (exists(site.anchor, names[i]) && unlinkat(site.anchor, names[i], 0) < 0)
			return last_error();
	return 0;
}

int step_set_mode(const struct journal *journal, const struct step *step)
{
	mode_t mode =
		journal->phase == PHASE_SWITCHED && step->after ? step->after : (mode_t)step->before.mode;
	AUTO_SITE struct site site = {.anchor = -1, .parent = -1};
	int err;

	if (!S_ISDIR(mode))
		return 0;
	site = site_open(journal, step);
	err = change_mode(&site, mode);
	/* Such a directory has gone, is another user's, or was closed by an earlier attempt. */
	return err == -ENOENT || err == -EPERM || err == -EACCES ? 0 : err;
}

static int sync_file(int directory, const char *name)
{
	AUTO_CLOSE int fd =
		directory < 0 ? -1 : openat(directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	return fd < 0 || fsync(fd) == 0 || errno == EINVAL ? 0 : last_error();
}

int step_sync(const struct journal *journal, const struct step *step)
{
	AUTO_SITE struct site site = site_open(journal, step);

	if (journal->phase == PHASE_NONE)
		return sync_file(journal->dir, step_saved_name(step, "old").text)
			       ?: sync_file(journal->dir, step_saved_name(step, "new").text);
	if (journal->phase == PHASE_PREPARED)
		return sync_file(site.anchor, site.new.text) ?: sync_file(site.anchor, ".");
	return sync_file(site.anchor, ".") ?: sync_file(site.parent, ".");
}
