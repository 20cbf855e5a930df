/*
 * Linked into the ukrun that the tests build with sanitizers. Their run-time libraries make calls that the
 * supervisor's filter refuses, and look for leaks only in exit(), which the supervisor does not call.
 */
#include <sanitizer/lsan_interface.h>
#include <unistd.h>

#pragma weak __lsan_do_leak_check

int __wrap_filter_install_supervisor(void);
_Noreturn void __wrap__exit(int status);
_Noreturn void __real__exit(int status);

static pid_t supervisor;

int __wrap_filter_install_supervisor(void)
{
	supervisor = getpid();
	return 0;
}

_Noreturn void __wrap__exit(int status)
{
	if (__lsan_do_leak_check && getpid() == supervisor)
		__lsan_do_leak_check();
	__real__exit(status);
}
