#include "base/sparse.h"

#include <sys/param.h>
#include <sys/sendfile.h>

#include "base/cleanup.h"

static int copy_range(int from, int to, off_t start, off_t end)
{
	if (lseek(to, start, SEEK_SET) < 0)
		return last_error();
	while (start < end) {
		/* The first shares blocks where the file system can, but does not cross between two. */
		ssize_t copied = copy_file_range(from, &start, to, NULL, end - start, 0);

		if (copied < 0 && errno != ENOSPC && errno != EDQUOT)
			copied = sendfile(to, from, &start, end - start);
		if (copied <= 0)
			return copied ? last_error() : 0;
	}
	return 0;
}

int sparse_copy(int from, int to, off_t size)
{
	for (off_t at = 0; at < size;) {
		off_t data = lseek(from, at, SEEK_DATA);
		off_t hole = data < 0 ? data : lseek(from, data, SEEK_HOLE);
		int err;

		if (hole < 0 && errno == ENXIO)
			break;
		err = hole < 0 ? last_error() : copy_range(from, to, data, MIN(hole, size));
		if (err)
			return err;
		at = hole;
	}
	return or_errno(ftruncate(to, size));
}
