#include "vfs/context.h"

#include <pthread.h>

#include "base/cleanup.h"
#include "base/message.h"
#include "vfs/operations.h"
#include "vfs/permission.h"
#include "vfs/relocate.h"
#include "vfs/resolve.h"

struct vfs_context {
	atomic_uint references;
	_Atomic mode_t umask;
	struct node *directory; /* changed under both the vfs lock and the one below */
};

/* Its own, so that a fork never waits for a file operation. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct vfs_context *make(struct node *directory, mode_t umask)
{
	struct vfs_context *context = malloc(sizeof(*context));

	if (context)
		*context = (struct vfs_context){
			.references = 1, .umask = umask, .directory = node_get(directory)};
	return context;
}

struct vfs_context *vfs_context_new(mode_t umask)
{
	return make(vfs.root, umask);
}

struct vfs_context *vfs_context_copy(struct vfs_context *context)
{
	struct vfs_context *copy;

	pthread_mutex_lock(&lock);
	copy = make(context->directory, context->umask);
	pthread_mutex_unlock(&lock);
	return copy;
}

struct vfs_context *vfs_context_share(struct vfs_context *context)
{
	context->references++;
	return context;
}

void vfs_context_release(struct vfs_context *context)
{
	if (!context || --context->references)
		return;
	node_put(context->directory);
	free(context);
}

static void set_directory(struct vfs_context *context, struct node *directory)
{
	pthread_mutex_lock(&lock);
	node_put(context->directory);
	context->directory = node_get(directory);
	pthread_mutex_unlock(&lock);
}

int context_directory(struct vfs_context *context, struct node **directory)
{
	int err = relocate(context->directory, directory);

	if (*directory != context->directory)
		set_directory(context, *directory);
	return err;
}

mode_t context_umask(const struct vfs_context *context)
{
	return context->umask;
}

mode_t vfs_umask(const struct vfs_context *context)
{
	return context_umask(context);
}

void vfs_set_umask(struct vfs_context *context, mode_t mask)
{
	context->umask = mask & ACCESSPERMS;
}

static int change_directory(const struct vfs_path *at)
{
	struct lookup lookup;
	int err = resolve(at, RESOLVE_FILE, &lookup);

	if (err)
		return err;
	if (!lookup.node || !node_is_directory(lookup.node))
		return -ENOTDIR;
	err = permission_check(at->caller, lookup.node, X_OK);
	if (!err)
		set_directory(at->caller->context, lookup.node);
	return err;
}

int vfs_chdir(const struct vfs_path *at)
{
	return VFS_OPERATION(change_directory(at));
}

static int get_directory(const struct vfs_caller *caller, struct buffer *path)
{
	struct node *directory;
	int err = context_directory(caller->context, &directory);

	if (!err)
		err = node_check_host(directory);
	if (err)
		return err;
	return directory->gone || !node_is_directory(directory) ? -ENOENT : node_path(directory, false, path);
}

int vfs_getcwd(const struct vfs_caller *caller, struct buffer *path)
{
	return VFS_OPERATION(get_directory(caller, path));
}

int vfs_enter_start(const struct vfs_caller *caller)
{
	const struct policy *policy = vfs.policy;
	struct vfs_path at = {.caller = caller, .dirfd = AT_FDCWD, .path = policy->start};
	int err = vfs_chdir(&at);

	/* An earlier run has removed the workspace, and commands need somewhere to start. */
	if (err == -ENOENT && policy->workspace && !strcmp(policy->start, policy->workspace) &&
	    vfs_mkdir(&at, ACCESSPERMS) == 0)
		err = vfs_chdir(&at);
	if (err)
		message("cannot start in %s: %s inside the sandbox; choose another directory with -C, or a "
			"fresh "
			"sandbox with --rm",
			policy->start, strerror(-err));
	return err;
}
