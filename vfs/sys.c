/* /sys: the facts about processors and memory that runtimes size themselves by. */
#include "vfs/filter.h"

static bool shows(const char *path)
{
	static const char *const shown[] = {
		"devices/system/cpu/",
		"devices/system/node/",
		"kernel/mm/hugepages/",
		"kernel/mm/transparent_hugepage/",
		NULL,
	};

	return filter_lists(shown, path);
}

const struct filter sys_filter = {.type = "sysfs", .shows = shows, .open = filter_open_public};
