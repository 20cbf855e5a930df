#include "base/resolve.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/strings.h"

enum {
	MAX_LINKS = 40 /* Linux's MAXSYMLINKS */
};

char *path_join(const char *directory, const char *name)
{
	if (*name == '/')
		return string_copy(name);
	return string_format("%s/%s", strcmp(directory, "/") == 0 ? "" : directory, name);
}

char *path_parent(const char *path)
{
	const char *slash = strrchr(path, '/');

	return must_allocate(strndup(path, slash && slash != path ? slash - path : 1));
}

char *read_host_link(const char *path, void *unused)
{
	char text[PATH_MAX];
	ssize_t length = readlink(path, text, sizeof(text));

	(void)unused;
	return length > 0 ? must_allocate(strndup(text, length)) : NULL;
}

static void replace(char **variable, char *value)
{
	free(*variable);
	*variable = value;
}

char *path_resolve(const char *path, link_reader *read_link, void *data)
{
	AUTO_FREE char *pending = string_copy(path);
	char *done = string_copy("/");
	char *rest = pending;
	int links = 0;

	for (char *name; (name = strsep(&rest, "/"));) {
		AUTO_FREE char *link = NULL;

		if (!*name || strcmp(name, ".") == 0)
			continue;
		if (strcmp(name, "..") == 0) {
			replace(&done, path_parent(done));
			continue;
		}
		replace(&done, path_join(done, name));
		link = links < MAX_LINKS ? read_link(done, data) : NULL;
		if (!link)
			continue;
		links++;
		replace(&done, *link == '/' ? string_copy("/") : path_parent(done));
		replace(&pending, string_format("%s/%s", link, rest ? rest : ""));
		rest = pending;
	}
	return done;
}

char *path_resolve_on_host(const char *path)
{
	return path_resolve(path, read_host_link, NULL);
}

bool path_exists(const char *directory, const char *name)
{
	AUTO_FREE char *path = path_join(directory, name);

	return access(path, F_OK) == 0;
}

bool path_is_directory(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}
