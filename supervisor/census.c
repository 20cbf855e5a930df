#include "supervisor/census.h"

#include "policy/events.h"
#include "syscalls/table.h"

bool census_enabled;
static _Atomic uint64_t counts[SYSCALL_LIMIT];

void census_count(int number)
{
	if (census_enabled)
		counts[number]++;
}

void census_report(void)
{
	for (int number = 0; census_enabled && number < SYSCALL_LIMIT; number++) {
		const struct syscall_entry *entry = syscall_entry(number);

		if (counts[number] && entry != syscall_entry(-1))
			event_record(&(struct event){
				.kind = EVENT_SYSCALL, .target = entry->name, .count = counts[number]});
	}
}
