#include "guest/cpus.h"

#include <sched.h>
#include <stdbool.h>

#include "base/cleanup.h"

static cpu_set_t all, chosen;
static bool is_restricted;

/* Starting from the processor that the kernel gave us spreads runs that start together. */
int cpus_restrict(size_t count)
{
	if (!count)
		return 0;
	unsigned first = sched_getcpu();

	if (sched_getaffinity(0, sizeof(all), &all))
		return last_error();
	for (unsigned step = 0; step < CPU_SETSIZE && (size_t)CPU_COUNT(&chosen) < count; step++) {
		unsigned cpu = (first + step) % CPU_SETSIZE;

		if (CPU_ISSET(cpu, &all))
			CPU_SET(cpu, &chosen);
	}
	is_restricted = true;
	return or_errno(sched_setaffinity(0, sizeof(chosen), &chosen));
}

void cpus_clip(char *mask, size_t size)
{
	const char *allowed = (const char *)&chosen;

	for (size_t i = 0; is_restricted && i < size; i++)
		mask[i] = (char)(i < sizeof(chosen) ? mask[i] & allowed[i] : 0);
}

void cpus_release_thread(void)
{
	if (is_restricted)
		sched_setaffinity(0, sizeof(all), &all);
}
