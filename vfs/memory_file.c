#include "vfs/memory_file.h"

#include <stdio.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "vfs/instance.h"
#include "vfs/operations.h"

static int sealed(const struct buffer *content, int access)
{
	AUTO_CLOSE int fd = or_errno(memfd_create("ukrun", MFD_CLOEXEC | MFD_ALLOW_SEALING));
	int err = fd < 0 ? fd : buffer_write(content, fd);

	if (!err)
		err = or_errno(
			fcntl(fd, F_ADD_SEALS, F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE));
	return err ? err : vfs_reopen(fd, access);
}

int memory_file_sealed(const struct buffer *content)
{
	return sealed(content, O_RDONLY);
}

int memory_file_pathlike(void)
{
	return sealed(&(struct buffer){0}, O_ACCMODE);
}

int memory_file_named_directory(const char *name)
{
	const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
	int fd = openat(vfs.sandbox->dir, name, flags);

	if (fd < 0 && errno == ENOENT && (mkdirat(vfs.sandbox->dir, name, 0700) == 0 || errno == EEXIST))
		fd = openat(vfs.sandbox->dir, name, flags);
	return or_errno(fd);
}

int memory_file_directory(void)
{
	char name[32];
	int fd;

	snprintf(name, sizeof(name), "scratch-directory.%d", getpid());
	fd = memory_file_named_directory(name);
	unlinkat(vfs.sandbox->dir, name, AT_REMOVEDIR);
	return fd;
}
