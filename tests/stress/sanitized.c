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

int __wrap_clone(int (*run)(void *), void *stack, int flags, void *argument);
int __clone(int (*run)(void *), void *stack, int flags, void *argument);

static pid_t supervisor;

/* TSan takes clone() for a fork. With CLONE_VM, it then stops seeing the calling thread's locks. */
int __wrap_clone(int (*run)(void *), void *stack, int flags, void *argument)
{
	return __clone(run, stack, flags, argument);
}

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
