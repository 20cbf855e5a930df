/*
 * usage: in-container COMMAND [ARG]...
 * Runs a command under a filter that refuses what Docker's default profile refuses to a container without
 * added capabilities. Calls that are newer than Linux 5.19 get ENOSYS, as from a runtime of that time.
 */
#include <err.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define FAIL(error) BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | (error))
#define ALLOW BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)
#define ALLOW_VALUE(value) BPF_JUMP(BPF_JMP | BPF_JEQ, value, 0, 1), ALLOW
#define REFUSE_WITH(call, error) BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_##call, 0, 1), FAIL(error)
#define REFUSE(call) REFUSE_WITH(call, EPERM)

#define NAMESPACE_FLAGS                                                                                      \
	(CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID |        \
	 CLONE_NEWNET)

/* clang-format off */
static struct sock_filter steps[] = {
	LOAD(nr),
	BPF_JUMP(BPF_JMP | BPF_JGT, SYS_futex_waitv, 0, 1), FAIL(ENOSYS),
	REFUSE_WITH(clone3, ENOSYS),
	REFUSE(acct), REFUSE(add_key), REFUSE(bpf), REFUSE(clock_settime), REFUSE(delete_module),
	REFUSE(fanotify_init), REFUSE(finit_module), REFUSE(fsconfig), REFUSE(fsmount), REFUSE(fsopen),
	REFUSE(fspick), REFUSE(get_mempolicy), REFUSE(init_module), REFUSE(io_uring_enter),
	REFUSE(io_uring_register), REFUSE(io_uring_setup), REFUSE(ioperm), REFUSE(iopl), REFUSE(kcmp),
	REFUSE(kexec_file_load), REFUSE(kexec_load), REFUSE(keyctl), REFUSE(lookup_dcookie), REFUSE(mbind),
	REFUSE(migrate_pages), REFUSE(mount), REFUSE(mount_setattr), REFUSE(move_mount), REFUSE(move_pages),
	REFUSE(open_by_handle_at), REFUSE(open_tree), REFUSE(perf_event_open), REFUSE(pidfd_getfd),
	REFUSE(pivot_root), REFUSE(process_madvise), REFUSE(quotactl), REFUSE(quotactl_fd), REFUSE(reboot),
	REFUSE(request_key), REFUSE(set_mempolicy), REFUSE(setdomainname), REFUSE(sethostname), REFUSE(setns),
	REFUSE(settimeofday), REFUSE(swapoff), REFUSE(swapon), REFUSE(sysfs), REFUSE(syslog), REFUSE(umount2),
	REFUSE(unshare), REFUSE(uselib), REFUSE(userfaultfd), REFUSE(ustat), REFUSE(vhangup),
	REFUSE(_sysctl), REFUSE(afs_syscall), REFUSE(create_module), REFUSE(get_kernel_syms), REFUSE(getpmsg),
	REFUSE(nfsservctl), REFUSE(putpmsg), REFUSE(query_module), REFUSE(security), REFUSE(tuxcall),
	REFUSE(vserver),
	BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_personality, 0, 12),
	LOAD(args[0]),
	ALLOW_VALUE(PER_LINUX), ALLOW_VALUE(PER_LINUX32), ALLOW_VALUE(UNAME26),
	ALLOW_VALUE(UNAME26 | PER_LINUX32), ALLOW_VALUE(0xffffffff), FAIL(EPERM),
	BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_clone, 1, 0), ALLOW,
	LOAD(args[0]),
	BPF_JUMP(BPF_JMP | BPF_JSET, NAMESPACE_FLAGS, 0, 1), FAIL(EPERM), ALLOW,
};
/* clang-format on */

int main(int argc, char **argv)
{
	struct sock_fprog program = {sizeof(steps) / sizeof(steps[0]), steps};

	if (argc < 2)
		errx(2, "usage: in-container COMMAND [ARG]...");
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
		err(2, "cannot load the filter");
	execvp(argv[1], argv + 1);
	err(2, "cannot run %s", argv[1]);
}
