/* Parts of Linux's interface that are newer than the headers of the oldest system that builds ukrun. */
#pragma once

#include <linux/seccomp.h>
#include <stdint.h>

#ifndef SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
#define SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV (1UL << 5) /* 5.19 */
#endif

#ifndef SECCOMP_IOCTL_NOTIF_SET_FLAGS
#define SECCOMP_IOCTL_NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64) /* 6.6 */
#define SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP 1UL
#endif

/* What a Landlock ruleset handles, and the bits of each field. */
struct ruleset {
	uint64_t files, network, scopes;
};

enum {
	ACCESS_UP_TO_REFER = (1 << 14) - 1,
	ACCESS_TRUNCATE = 1 << 14,
	ACCESS_UNIX = 1 << 16,
	ACCESS_BIND = 1,
	ACCESS_CONNECT = 2,
	SCOPE_ABSTRACT_SOCKETS = 1,
	SCOPE_SIGNALS = 2,
};
