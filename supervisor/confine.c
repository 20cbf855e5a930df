#include "supervisor/confine.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/message.h"
#include "vfs/vfs.h"

/* Landlock's interface, as far as it is newer than the headers of the oldest system that builds ukrun. */
struct ruleset {
	uint64_t files, network, scopes;
};

enum {
	ABI_WITH_REFER = 2, /* Linux 5.19. Before it, no file can move between directories. */
	ABI_WITH_TRUNCATE = 3,
	ABI_WITH_TCP = 4,
	ABI_WITH_SCOPES = 6,

	ACCESS_UP_TO_REFER = (1 << 14) - 1,
	ACCESS_TRUNCATE = 1 << 14,
	ACCESS_TCP = 3,
	SCOPE_ABSTRACT_SOCKETS = 1,
	SCOPE_SIGNALS = 2,

	ACCESS_READ = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR,
	ACCESS_TO_FILES = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE | ACCESS_TRUNCATE,
	ACCESS_NEVER =
		LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK,
};

static int abi;

static uint64_t handled_access(void)
{
	return ACCESS_UP_TO_REFER | (abi >= ABI_WITH_TRUNCATE ? ACCESS_TRUNCATE : 0);
}

static int create_ruleset(uint64_t scopes)
{
	struct ruleset ruleset = {
		.files = handled_access(),
		.network = abi >= ABI_WITH_TCP ? ACCESS_TCP : 0,
		.scopes = abi >= ABI_WITH_SCOPES ? scopes : 0,
	};

	return or_errno(syscall(SYS_landlock_create_ruleset, &ruleset, sizeof(ruleset), 0));
}

static int enforce(int ruleset)
{
	return or_errno(syscall(SYS_landlock_restrict_self, ruleset, 0));
}

static int allow(int fd, bool writable, void *ruleset)
{
	struct landlock_path_beneath_attr rule = {writable ? handled_access() & ~ACCESS_NEVER : ACCESS_READ,
						  fd};
	struct stat status;

	if (fstat(fd, &status))
		return last_error();
	if (!S_ISDIR(status.st_mode))
		rule.allowed_access &= ACCESS_TO_FILES;
	int error = or_errno(
		syscall(SYS_landlock_add_rule, *(int *)ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0));

	/* Landlock neither restricts pipes and their like, nor takes rules for them. */
	return error == -EBADFD ? 0 : error;
}

/* Signals get no scope, since the supervisor sends them to the guests of the sandbox's other runs. */
static int restrict_supervisor(const struct sandbox *sandbox)
{
	AUTO_CLOSE int ruleset = create_ruleset(0);
	AUTO_CLOSE int proc = or_errno(open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC));

	if (ruleset < 0 || proc < 0)
		return ruleset < 0 ? ruleset : proc;
	int error = allow(proc, false, &ruleset);

	if (!error)
		error = allow(sandbox->dir, true, &ruleset);
	if (!error)
		error = vfs_each_host_root(allow, &ruleset);
	return error ? error : enforce(ruleset);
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
			"container "
			"allow the landlock_ calls",
			strerror(-abi));
	else
		message("this kernel's Landlock is too old; use Linux 5.19 or later");
	return -ENOSYS;
}

int confine_supervisor(const struct sandbox *sandbox)
{
	int error = check_landlock();

	if (error)
		return error;
	error = drop_capabilities();
	if (error) {
		message("cannot drop privileges: %s; in a container, allow capset and prctl",
			strerror(-error));
		return error;
	}
	error = restrict_supervisor(sandbox);
	if (error)
		message("cannot apply Landlock rules: %s; run ukrun outside other sandboxes",
			strerror(-error));
	return error;
}

int confine_guest(void)
{
	AUTO_CLOSE int ruleset = create_ruleset(SCOPE_ABSTRACT_SOCKETS | SCOPE_SIGNALS);

	return ruleset < 0 ? ruleset : enforce(ruleset);
}
