/* Runs in a child that exits after one answer, so it leaves libgit2's objects to the kernel. */
#include "policy/git.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <git2.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/message.h"
#include "base/path.h"
#include "base/resolve.h"
#include "policy/file_rules.h"
#include "policy/repository.h"

#define LIBRARY "libgit2.so." LIBGIT2_SOVERSION

/* A libgit2 function, with the type that its header declares. */
#define GIT(name) ((__typeof__(&git_##name))find_function("git_" #name))

enum {
	TRACKED_SECRET_MAX = 16 << 20
};

static void *find_function(const char *name)
{
	static void *library;
	void *function;

	if (!library)
		library = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL);
	function = library ? dlsym(library, name) : NULL;
	if (!function) {
		notice("cannot read git's index and settings: %s; install " LIBRARY, dlerror());
		_exit(EXIT_FAILURE);
	}
	return function;
}

/* With pread, since the file position is shared with the supervisor. */
static bool hash_file(int file, git_oid *id)
{
	AUTO_FREE char *content = NULL;
	struct stat status;

	if (fstat(file, &status) < 0 || !S_ISREG(status.st_mode) || status.st_size > TRACKED_SECRET_MAX)
		return false;
	content = must_allocate(malloc(status.st_size + 1));
	return pread(file, content, status.st_size + 1, 0) == status.st_size &&
	       GIT(odb_hash)(id, content, status.st_size, GIT_OBJECT_BLOB) == 0;
}

/*
 * A guest may have written the index and the attributes, so only the hash of the unfiltered content counts,
 * never the index's cached times or flags. Whoever knows that hash knows the content.
 */
static bool is_tracked(const char *path, int file)
{
	AUTO_FREE char *parent = path_parent(path);
	AUTO_FREE char *work_tree = repository_find_work_tree(parent);
	AUTO_FREE char *git_dir = work_tree ? repository_git_dir(work_tree) : NULL;
	AUTO_FREE char *index_path = git_dir ? path_join(git_dir, "index") : NULL;
	const git_index_entry *entry;
	git_index *index;
	git_oid id;

	if (!index_path || GIT(libgit2_init)() < 0 || GIT(index_open)(&index, index_path) < 0)
		return false;
	entry = GIT(index_get_bypath)(index, path_below(path, work_tree), 0);
	return entry && hash_file(file, &id) && memcmp(&id, &entry->id, sizeof(id)) == 0;
}

static void append_setting(struct buffer *out, const char *section, const char *key, const char *value)
{
	buffer_printf(out, "[%s]\n\t%s = \"", section, key);
	for (; *value; value++) {
		if (strchr("\"\\\n", *value))
			buffer_append_string(out, "\\");
		buffer_append(out, *value == '\n' ? "n" : value, 1);
	}
	buffer_append_string(out, "\"\n");
}

static git_config *open_user_config(void)
{
	const char *named = getenv("GIT_CONFIG_GLOBAL");
	git_config *config;

	return (named ? GIT(config_open_ondisk)(&config, named) : GIT(config_open_default)(&config)) ? NULL
												     : config;
}

/* Seen from the repository, so that includeIf sections apply. */
static git_config *open_workspace_config(const char *workspace)
{
	git_repository *repository;
	git_config *config;

	if (!workspace || getenv("GIT_CONFIG_GLOBAL") ||
	    GIT(repository_open_ext)(&repository, workspace, GIT_REPOSITORY_OPEN_NO_SEARCH, NULL) < 0)
		return NULL;
	return GIT(repository_config)(&config, repository) ? NULL : config;
}

static void append_config(const struct policy *policy, git_config *config, struct buffer *out)
{
	git_buf name = {0}, email = {0};
	struct stat status;

	if (GIT(config_get_string_buf)(&name, config, "user.name") == 0)
		append_setting(out, "user", "name", name.ptr);
	if (GIT(config_get_string_buf)(&email, config, "user.email") == 0)
		append_setting(out, "user", "email", email.ptr);
	/* The user's own exceptions are left behind, and inside the sandbox the check guards nothing. */
	if (policy->workspace && stat(policy->workspace, &status) == 0 && status.st_uid != geteuid())
		append_setting(out, "safe", "directory", policy->workspace);
}

/* `config` must not include the repository's, which could name any file of the user's. */
static void append_ignore_file(const struct policy *policy, git_config *config, struct buffer *out)
{
	const char *base = getenv("XDG_CONFIG_HOME");
	AUTO_FREE char *usual = base && *base == '/' ? path_join(base, "git/ignore")
						     : path_join(policy->files->home, ".config/git/ignore");
	AUTO_BUFFER struct buffer text = {.limit = GIT_ANSWER_MAX / 2};
	git_buf named = {0};
	bool is_named = GIT(config_get_path)(&named, config, "core.excludesfile") == 0;

	if (buffer_read_file(&text, AT_FDCWD, is_named ? named.ptr : usual) == 0)
		buffer_append(out, text.data, text.size);
}

static void append_settings(const struct policy *policy, struct buffer *out)
{
	git_config *user = GIT(libgit2_init)() < 0 ? NULL : open_user_config();
	git_config *here = user ? open_workspace_config(policy->workspace) : NULL;

	if (user)
		append_config(policy, here ? here : user, out);
	buffer_append(out, "", 1);
	if (user)
		append_ignore_file(policy, user, out);
}

void git_answer(const struct policy *policy, const struct git_question *question, int file,
		struct buffer *answer)
{
	if (question->kind == GIT_ASK_SETTINGS)
		append_settings(policy, answer);
	else if (question->path[0] == '/' && is_tracked(question->path, file))
		buffer_append_string(answer, "y");
}
