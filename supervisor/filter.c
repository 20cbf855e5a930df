#include "supervisor/filter.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "generated/filter.inc"
#include "supervisor/fake_root.h"

#ifndef SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
#define SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV (1UL << 5)
#endif

static int install(const struct sock_filter *steps, size_t count, unsigned flags)
{
	struct sock_fprog program = {count, (struct sock_filter *)steps};

	return or_errno(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program));
}

int filter_install_guest(bool fake_identities)
{
	struct sock_filter steps[FAKE_ROOT_STEPS_MAX + ARRAY_SIZE(guest_program)];
	size_t count = fake_identities ? fake_root_write_steps(steps) : 0;

	memcpy(steps + count, guest_program, sizeof(guest_program));
	return install(steps, count + ARRAY_SIZE(guest_program),
		       SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV);
}

int filter_install_supervisor(void)
{
	return install(supervisor_program, ARRAY_SIZE(supervisor_program), SECCOMP_FILTER_FLAG_TSYNC);
}
