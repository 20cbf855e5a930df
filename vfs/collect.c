#include "vfs/collect.h"

#include "vfs/descriptor.h"
#include "vfs/host_reader.h"
#include "vfs/inherited.h"
#include "vfs/pty.h"

enum {
	INTERVAL_MIN = 16384
};

static size_t allocations, interval = INTERVAL_MIN;

void collect_count(enum collect_weight weight)
{
	allocations += weight;
}

void collect_if_due(void)
{
	size_t open;

	if (allocations < interval)
		return;
	open = descriptors_age();
	nodes_free(false);
	allocations = 0;
	/* A collection costs as much as there are open descriptors, so they space it out. */
	interval = INTERVAL_MIN + 2 * open;
}

void collect_everything(void)
{
	host_readers_forget();
	descriptors_forget();
	inherited_forget();
	pty_forget();
	nodes_free(true);
	store_finish(vfs.store, true);
	allocations = 0;
}
