#include "policy/repository.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/listing.h"
#include "base/path.h"
#include "base/resolve.h"
#include "base/text.h"

enum {
	GIT_FILE_MAX = 1 << 20,
	CONFIG_FILES_MAX = 256,
};

static struct strings read_lines(const char *directory, const char *name)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	AUTO_FREE char *path = path_join(directory, name);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	AUTO_BUFFER struct buffer text = {.limit = GIT_FILE_MAX};
	size_t mark = strlen(byte_order_mark);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) || buffer_read(&text, fd))
		return (struct strings){0};
	return strings_split(text.data + (strncmp(text.data, byte_order_mark, mark) == 0 ? mark : 0), "\r\n");
}

static char *resolve_from(const char *directory, const char *path)
{
	AUTO_FREE char *joined = path_join(directory, path);

	return path_resolve_on_host(joined);
}

/* Follows a file whose first line is `prefix` and a path. */
static char *read_pointer(const char *directory, const char *name, const char *prefix)
{
	AUTO_STRINGS struct strings lines = read_lines(directory, name);

	if (!lines.count || !text_starts_with(lines.items[0], prefix))
		return NULL;
	return resolve_from(directory, lines.items[0] + strlen(prefix));
}

/* Undoes git's quoting in place, and drops the comment and the space around the value. */
static void unquote(char *value)
{
	char *out = value, *end = value;
	bool quoted = false;

	for (const char *in = value + strspn(value, " \t"); *in && (quoted || !strchr("#;", *in)); in++) {
		if (*in == '"') {
			quoted = !quoted;
			continue;
		}
		if (*in == '\\' && in[1])
			in++;
		*out++ = *in;
		if (quoted || !isblank((unsigned char)*in))
			end = out;
	}
	*end = 0;
}

/*
 * The values of `key` in the sections of a configuration file whose names start with `section`. Loading
 * libgit2 for this would take longer than all the rest of a start.
 */
static struct strings config_values(const char *git_dir, const char *file, const char *section,
				    const char *key)
{
	AUTO_STRINGS struct strings lines = read_lines(git_dir, file);
	struct strings values = {0};
	bool inside = false;

	for (size_t i = 0; i < lines.count; i++) {
		char *at = lines.items[i] + strspn(lines.items[i], " \t");

		if (*at == '[') {
			inside = strncasecmp(at + 1, section, strlen(section)) == 0;
			at += strcspn(at, "]");
			at += strspn(at, "] \t");
		}
		if (!inside || strncasecmp(at, key, strlen(key)) != 0)
			continue;
		at += strlen(key);
		at += strspn(at, " \t");
		if (*at++ == '=') {
			unquote(at);
			strings_add(&values, at);
		}
	}
	return values;
}

char *repository_git_dir(const char *work_tree)
{
	if (path_exists(work_tree, ".git/HEAD"))
		return path_join(work_tree, ".git");
	return read_pointer(work_tree, ".git", "gitdir: ");
}

/* Anyone can put a .git in /tmp, and so widen the workspace of all who work below it. */
static bool is_open_to_all(const char *directory)
{
	struct stat status;

	return stat(directory, &status) < 0 || ((status.st_mode & S_ISVTX) && (status.st_mode & S_IWOTH));
}

char *repository_find_work_tree(const char *directory)
{
	AUTO_FREE char *candidate = string_copy(directory);

	for (char *slash; *candidate && (slash = strrchr(candidate, '/')); *slash = 0) {
		AUTO_FREE char *git_dir = repository_git_dir(candidate);

		if (git_dir && !is_open_to_all(candidate))
			return take_pointer(candidate);
	}
	return NULL;
}

static bool is_repository(const char *git_dir)
{
	return path_exists(git_dir, "HEAD") && path_exists(git_dir, "objects") &&
	       path_exists(git_dir, "refs");
}

/* Goes by where `git_dir` lies, not by its `commondir` file, which could name any repository. */
static char *linked_common_dir(const char *work_tree, const char *git_dir)
{
	AUTO_FREE char *back = read_pointer(git_dir, "gitdir", "");
	AUTO_FREE char *expected = path_join(work_tree, ".git");
	AUTO_FREE char *parent = path_parent(git_dir);
	AUTO_FREE char *common = path_parent(parent);

	if (!back || strcmp(back, expected) != 0 || strcmp(basename(parent), "worktrees") != 0)
		return NULL;
	return !path_below(common, work_tree) && is_repository(common) ? take_pointer(common) : NULL;
}

static bool names_work_tree(const char *git_dir, const char *file, const char *work_tree)
{
	AUTO_STRINGS struct strings values = config_values(git_dir, file, "core", "worktree");
	AUTO_FREE char *back = values.count ? resolve_from(git_dir, values.items[values.count - 1]) : NULL;

	return back && strcmp(back, work_tree) == 0 && is_repository(git_dir);
}

struct strings repository_verified_dirs(const char *work_tree)
{
	AUTO_FREE char *git_dir = repository_git_dir(work_tree);
	struct strings verified = {0};
	char *common;

	if (!git_dir)
		return verified;
	if (path_below(git_dir, work_tree)) {
		strings_add(&verified, git_dir);
		return verified;
	}
	common = linked_common_dir(work_tree, git_dir);
	if (common)
		strings_take(&verified, common);
	if (common || names_work_tree(git_dir, "config", work_tree) ||
	    names_work_tree(git_dir, "config.worktree", work_tree))
		strings_add(&verified, git_dir);
	return verified;
}

static char *note_link(const char *path, void *paths)
{
	char *text = read_host_link(path, NULL);

	if (text && !strings_contain(paths, path))
		strings_add(paths, path);
	return text;
}

char *repository_trace_links(struct strings *paths, const char *directory, const char *path)
{
	AUTO_FREE char *joined = path_join(directory, path);
	char *real = path_resolve(joined, note_link, paths);

	if (strcmp(real, joined) != 0 && !strings_contain(paths, real))
		strings_add(paths, real);
	return real;
}

void repository_trace_hooks(struct strings *paths, const char *directory, const char *name)
{
	AUTO_FREE char *hooks = repository_trace_links(paths, directory, name);
	AUTO_LISTING DIR *listing = opendir(hooks);

	for (const struct dirent *entry; (entry = listing_next(listing));)
		if (entry->d_type == DT_LNK || (entry->d_type == DT_UNKNOWN && entry->d_name[0] != '.'))
			free(repository_trace_links(paths, hooks, entry->d_name));
}

/* The paths that a key gives in a configuration file. Relative ones start at `base`. */
static struct strings configured_paths(const char *file, const char *section, const char *key,
				       const char *base, const char *home)
{
	AUTO_STRINGS struct strings values = config_values("/", file, section, key);
	struct strings paths = {0};

	for (size_t i = 0; i < values.count; i++) {
		bool at_home = strncmp(values.items[i], "~/", 2) == 0;

		if (*values.items[i])
			strings_take(&paths,
				     path_join(at_home ? home : base, values.items[i] + (at_home ? 2 : 0)));
	}
	return paths;
}

/* Every file that git may read. Conditions count as met, and a later value does not take back an earlier. */
static struct strings list_config_files(const char *git_dir, const char *home)
{
	const char *base = getenv("XDG_CONFIG_HOME"), *named = getenv("GIT_CONFIG_GLOBAL");
	struct strings files = {0};

	strings_take(&files, path_join(git_dir, "config"));
	strings_take(&files, path_join(git_dir, "config.worktree"));
	strings_take(&files, path_join(home, ".gitconfig"));
	strings_take(&files, base && *base == '/' ? path_join(base, "git/config")
						  : path_join(home, ".config/git/config"));
	strings_add(&files, "/etc/gitconfig");
	if (named && *named == '/')
		strings_add(&files, named);
	for (size_t i = 0; i < files.count; i++) {
		AUTO_FREE char *parent = path_parent(files.items[i]);
		AUTO_STRINGS struct strings more =
			configured_paths(files.items[i], "include", "path", parent, home);

		for (size_t j = 0; j < more.count && files.count < CONFIG_FILES_MAX; j++)
			if (!strings_contain(&files, more.items[j]))
				strings_add(&files, more.items[j]);
	}
	return files;
}

static void add_place(struct strings *paths, const char *path)
{
	AUTO_FREE char *real = repository_trace_links(paths, "/", path);

	if (!strings_contain(paths, real))
		strings_add(paths, real);
}

void repository_list_hook_paths(const char *work_tree, const char *git_dir, const char *home,
				struct strings *paths)
{
	AUTO_STRINGS struct strings files = list_config_files(git_dir, home);

	for (size_t i = 0; i < files.count; i++) {
		AUTO_STRINGS struct strings hooks =
			configured_paths(files.items[i], "core", "hookspath", work_tree, home);

		add_place(paths, files.items[i]);
		for (size_t j = 0; j < hooks.count; j++) {
			add_place(paths, hooks.items[j]);
			repository_trace_hooks(paths, "/", hooks.items[j]);
		}
	}
	repository_trace_hooks(paths, git_dir, "hooks");
}
