#include "guest/exec.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"
#include "guest/elf.h"
#include "guest/host_proc.h"
#include "guest/privileges.h"
#include "guest/script.h"

enum {
	SCRIPT_DEPTH_MAX = 5 /* Linux's */
};

_Static_assert(LOADER_PREFIX_MAX >= LOADER_NAME_MAX + SCRIPT_DEPTH_MAX * SCRIPT_HEAD_SIZE,
	       "the longest chain of scripts must fit in a plan");

static void close_file(struct exec_file *file)
{
	cleanup_close(&file->fd);
	vfs_program_release(file->node);
	*file = (struct exec_file){.fd = -1};
}

void exec_plan_free(struct exec_plan *plan)
{
	if (!plan)
		return;
	for (size_t i = 0; i < LOADER_FILES; i++)
		close_file(&plan->files[i]);
	identity_release(plan->identity);
	buffer_free(&plan->file_path);
	buffer_free(&plan->program_path);
	buffer_free(&plan->judged_arguments);
	buffer_free(&plan->judged_environment);
	free(plan);
}

size_t exec_plan_size(const struct exec_plan *plan)
{
	return offsetof(struct loader_plan, strings) + plan->loader.name_size + plan->loader.prefix_size;
}

static int open_file(struct exec_file *file, const struct vfs_path *at)
{
	struct node *node = NULL;
	int fd = vfs_open_program(at, &node);

	if (fd < 0)
		return fd;
	close_file(file);
	*file = (struct exec_file){fd, node};
	return 0;
}

static int open_interpreter(struct exec_file *file, const struct vfs_caller *caller, const char *path)
{
	struct vfs_path at = {.caller = caller, .dirfd = AT_FDCWD, .path = path};

	/* Linux takes an empty path for the working directory, which it cannot execute. */
	return path[0] ? open_file(file, &at) : -EACCES;
}

static bool is_named_by_descriptor(const struct vfs_path *at)
{
	return at->dirfd != AT_FDCWD && at->path[0] != '/';
}

static void set_name(struct loader_plan *plan, const struct vfs_path *at)
{
	if (is_named_by_descriptor(at))
		snprintf(plan->strings, LOADER_NAME_MAX, "/dev/fd/%d%s%s", at->dirfd, at->path[0] ? "/" : "",
			 at->path);
	else
		snprintf(plan->strings, LOADER_NAME_MAX, "%s", at->path);
	plan->name_size = strlen(plan->strings) + 1;
}

/* A program run from a bare descriptor is called after its file, as since Linux 6.14. */
static void set_command_name(struct exec_plan *plan, const struct vfs_path *at)
{
	static const char deleted[] = " (deleted)";
	AUTO_BUFFER struct buffer path = {0};
	const char *name = plan->loader.strings;

	if (!at->path[0] && !vfs_node_path(plan->files[LOADER_PROGRAM].node, &path) && path.data) {
		if (path.size > strlen(deleted) && !strcmp(path.data + path.size - strlen(deleted), deleted))
			path.data[path.size - strlen(deleted)] = 0;
		name = path.data;
	}
	const char *slash = strrchr(name, '/');

	name = slash ? slash + 1 : name;
	memcpy(plan->loader.command_name, name, strnlen(name, sizeof(plan->loader.command_name) - 1));
}

static void prepend_argument(struct loader_plan *plan, const char *argument)
{
	char *prefix = plan->strings + plan->name_size;
	size_t size = strlen(argument) + 1;

	memmove(prefix + size, prefix, plan->prefix_size);
	memcpy(prefix, argument, size);
	plan->prefix_size += size;
	plan->prefix_count++;
}

/* An interpreter could not open a script whose name is a descriptor that the exec closes. */
static bool name_is_lost(const struct vfs_path *at)
{
	struct host_descriptor descriptor;

	return is_named_by_descriptor(at) && !host_proc_descriptor(at->caller->tid, at->dirfd, &descriptor) &&
	       (descriptor.flags & O_CLOEXEC);
}

/* Leaves the first file of the chain that is no script as the plan's program. */
static int follow_scripts(struct exec_plan *plan, const struct vfs_path *at)
{
	struct exec_file *file = &plan->files[LOADER_PROGRAM];

	for (int depth = 0;; depth++) {
		char head[SCRIPT_HEAD_SIZE] = {0};
		struct script_line line;

		if (pread(file->fd, head, sizeof(head), 0) < 0)
			return last_error();
		if (script_parse(head, &line))
			return 0;
		if (depth == 0 && name_is_lost(at))
			return -ENOENT;
		int error = open_interpreter(file, at->caller, line.interpreter);

		if (error)
			return error;
		if (depth == SCRIPT_DEPTH_MAX)
			return -ELOOP;
		if (depth == 0)
			prepend_argument(&plan->loader, plan->loader.strings);
		if (line.argument)
			prepend_argument(&plan->loader, line.argument);
		prepend_argument(&plan->loader, line.interpreter);
	}
}

static int vet(struct exec_plan *plan, const struct vfs_caller *caller)
{
	struct exec_file *interpreter = &plan->files[LOADER_INTERPRETER];
	char path[PATH_MAX];
	int error =
		elf_vet_program(plan->files[LOADER_PROGRAM].fd, &plan->loader.images[LOADER_PROGRAM], path);

	if (error || !path[0])
		return error;
	error = open_interpreter(interpreter, caller, path);
	return error ? error : elf_vet_interpreter(interpreter->fd, &plan->loader.images[LOADER_INTERPRETER]);
}

static int plan_identity(struct exec_plan *plan, const struct identity *old)
{
	struct attributes program;
	int error = vfs_program_attributes(plan->files[LOADER_PROGRAM].node, &program);

	plan->identity = error ? NULL : identity_copy(old, old->group_count);
	if (!plan->identity)
		return error ? error : -ENOMEM;
	bool secure = privileges_exec(plan->identity, &program);
	const struct ids *ids = identity_seal(plan->identity)->ids;

	plan->loader.ids = (struct loader_ids){true,
					       secure,
					       ids[USER_IDS].real,
					       ids[USER_IDS].effective,
					       ids[GROUP_IDS].real,
					       ids[GROUP_IDS].effective};
	return 0;
}

/* A file whose path cannot be told goes by the caller's name for it. */
static int find_path(const struct exec_plan *plan, struct buffer *path)
{
	if (!vfs_node_path(plan->files[LOADER_PROGRAM].node, path) && path->size)
		return 0;
	buffer_free(path);
	return buffer_append_string(path, plan->loader.strings);
}

int exec_plan_make(const struct vfs_path *at, struct exec_plan **made)
{
	struct exec_plan *plan = calloc(1, sizeof(*plan));

	if (!plan)
		return -ENOMEM;
	plan->files[LOADER_PROGRAM].fd = plan->files[LOADER_INTERPRETER].fd = -1;
	set_name(&plan->loader, at);
	int error = open_file(&plan->files[LOADER_PROGRAM], at);

	if (!error)
		error = find_path(plan, &plan->file_path);
	if (!error)
		error = follow_scripts(plan, at);
	if (!error)
		error = find_path(plan, &plan->program_path);
	if (!error)
		error = vet(plan, at->caller);
	if (!error && at->caller->identity)
		error = plan_identity(plan, at->caller->identity);
	if (error) {
		exec_plan_free(plan);
		return error;
	}
	set_command_name(plan, at);
	*made = plan;
	return 0;
}
