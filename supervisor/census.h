/* --count-calls. It needs to see forwarded calls too, so it uses the second filter of supervisor/faults.h. */
#pragma once

#include <stdbool.h>

extern bool census_enabled;

/* `number` is below SYSCALL_LIMIT. Any thread may call it. */
void census_count(int number);

/* Records an event for each call that was made. */
void census_report(void);
