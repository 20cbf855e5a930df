/* Which calls the host's kernel ever runs for a guest. */
#pragma once

#include <stdbool.h>

/* Whether the filter lets the call through, at least with some arguments. */
bool syscall_is_forwarded(int number);

/* That, or whether a handler may let it run once the arguments are checked. No other call reaches the host.
 */
bool syscall_may_run(int number);
