#include "guest/loader_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "guest/arch/machine.h"

#ifndef MFD_EXEC
#define MFD_EXEC 0x10U
#endif

static const unsigned char image[] = {
#include "generated/loader.inc"
};

_Static_assert(sizeof(image) <= MACHINE_PAGE_SIZE, "--fail knows the loader's calls by their page");

static struct stat identity;

static int create_executable_memfd(void)
{
	static const char name[] = "ukrun-loader";
	int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING | MFD_EXEC);

	/* Before Linux 6.3 there is no such flag, and every memfd is executable. */
	if (fd < 0 && errno == EINVAL)
		fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	return or_errno(fd);
}

int loader_file_create(void)
{
	AUTO_CLOSE int fd = create_executable_memfd();

	if (fd < 0)
		return fd;
	ssize_t written = write(fd, image, sizeof(image));

	if (written != sizeof(image))
		return written < 0 ? last_error() : -EFBIG;
	if (fcntl(fd, F_ADD_SEALS, F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE) ||
	    fstat(fd, &identity))
		return last_error();
	return take_fd(&fd);
}

bool loader_file_runs_in(pid_t pid)
{
	char path[32];
	struct stat running;

	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	return stat(path, &running) == 0 && running.st_dev == identity.st_dev &&
	       running.st_ino == identity.st_ino;
}
