#include "base/confinement.h"

#include <fnmatch.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <stdint.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/message.h"

/* Landlock's interface, as far as it is newer than the headers of the oldest system that builds ukrun. */
struct ruleset {
	uint64_t files, network, scopes;
};

enum {
	ABI_WITH_REFER = 2, /* Linux 5.19. Before it, no file can move between directories. */
	ABI_WITH_TRUNCATE = 3,
	ABI_WITH_TCP = 4,
	ABI_WITH_SCOPES = 6,
	ABI_WITH_UNIX = 9,

	ACCESS_UP_TO_REFER = (1 << 14) - 1,
	ACCESS_TRUNCATE = 1 << 14,
	ACCESS_UNIX = 1 << 16,
	ACCESS_BIND = 1,
	ACCESS_CONNECT = 2,
	SCOPE_ABSTRACT_SOCKETS = 1,
	SCOPE_SIGNALS = 2,

	ACCESS_READ = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR,
	ACCESS_WRITE = LANDLOCK_ACCESS_FS_WRITE_FILE | ACCESS_TRUNCATE,
	ACCESS_NEVER =
		LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK,
	ACCESS_NAMES = ACCESS_UP_TO_REFER & ~(ACCESS_READ | ACCESS_WRITE | ACCESS_NEVER),
	ACCESS_TO_FILES =
		LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | ACCESS_WRITE | ACCESS_UNIX,
};

static int abi;

static int check_landlock(void)
{
	abi = or_errno(syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION));
	if (abi >= ABI_WITH_REFER)
		return 0;
	if (abi == -EOPNOTSUPP)
		message("Landlock is turned off in this kernel; add it to the lsm= list on the kernel's "
			"command line");
	else if (abi < 0)
		message("Landlock is not available (%s); use Linux 5.19 or later built with it, and in a "
			"container allow the landlock_ calls",
			strerror(-abi));
	else
		message("this kernel's Landlock is too old; use Linux 5.19 or later");
	return -ENOSYS;
}

/* Only a privileged caller can empty the bounding set. For the rest, no_new_privs has the same effect. */
static int drop_capabilities(void)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};

	for (int capability = 0; prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0; capability++)
		;
	if (syscall(SYS_capset, &header, none))
		return last_error();
	return or_errno(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
}

int confinement_begin(void)
{
	int error = check_landlock();

	if (error)
		return error;
	error = drop_capabilities();
	if (error)
		message("cannot drop privileges: %s; in a container, allow capset and prctl",
			strerror(-error));
	return error;
}

static uint64_t handled_access(void)
{
	return ACCESS_UP_TO_REFER | (abi >= ABI_WITH_TRUNCATE ? ACCESS_TRUNCATE : 0) |
	       (abi >= ABI_WITH_UNIX ? ACCESS_UNIX : 0);
}

int ruleset_create(enum leeway leeway)
{
	struct ruleset ruleset = {.files = handled_access()};

	if (abi >= ABI_WITH_TCP)
		ruleset.network = ACCESS_BIND | (leeway & LEEWAY_TCP ? 0 : ACCESS_CONNECT);
	if (abi >= ABI_WITH_SCOPES)
		ruleset.scopes = SCOPE_ABSTRACT_SOCKETS | (leeway & LEEWAY_SIGNALS ? 0 : SCOPE_SIGNALS);
	return or_errno(syscall(SYS_landlock_create_ruleset, &ruleset, sizeof(ruleset), 0));
}

static uint64_t access_of(enum grant grant)
{
	return (grant & GRANT_READ ? ACCESS_READ : 0) | (grant & GRANT_WRITE ? ACCESS_WRITE : 0) |
	       (grant & GRANT_NAMES ? ACCESS_NAMES : 0) | (grant & GRANT_CONNECT ? ACCESS_UNIX : 0) |
	       (grant & GRANT_LIST ? LANDLOCK_ACCESS_FS_READ_DIR : 0) |
	       (grant & GRANT_EXECUTE ? LANDLOCK_ACCESS_FS_EXECUTE : 0);
}

int ruleset_grant(int ruleset, int fd, enum grant grant)
{
	struct landlock_path_beneath_attr rule = {access_of(grant) & handled_access(), fd};
	struct stat status;

	if (fstat(fd, &status))
		return last_error();
	if (!S_ISDIR(status.st_mode))
		rule.allowed_access &= ACCESS_TO_FILES;
	if (!rule.allowed_access)
		return 0;
	int error = or_errno(syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0));

	/* Landlock neither restricts pipes and their like, nor takes rules for them. */
	return error == -EBADFD ? 0 : error;
}

int ruleset_enforce(int ruleset)
{
	return or_errno(syscall(SYS_landlock_restrict_self, ruleset, 0));
}

int ruleset_report(int error)
{
	message("cannot apply Landlock rules: %s; %s", strerror(-error),
		error == -EMFILE ? "raise `ulimit -Hn`" : "run ukrun outside other sandboxes");
	return error;
}

int confinement_install_filter(const struct sock_filter *steps, size_t count, unsigned flags)
{
	struct sock_fprog program = {count, (struct sock_filter *)steps};

	return or_errno(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program));
}

static bool is_kept(char *variable, const char *const *kept)
{
	char *end = strchrnul(variable, '=');
	char saved = *end;

	*end = 0;
	while (*kept && fnmatch(*kept, variable, 0) != 0)
		kept++;
	*end = saved;
	return *kept != NULL;
}

void confinement_forget_variables(const char *const *kept)
{
	char **next = environ;

	for (char **entry = environ; entry && *entry; entry++) {
		if (is_kept(*entry, kept))
			*next++ = *entry;
		else
			explicit_bzero(*entry, strlen(*entry));
	}
	if (next)
		*next = NULL;
}
