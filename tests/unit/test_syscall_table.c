/* The table's own rules, and that the filter which was generated from it decides as it does. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "generated/guest_filter.inc"
#include "generated/supervisor_filter.inc"
#include "syscalls/table.h"

#define X32_BIT 0x40000000
#define UPPER_HALF 0xdeadbeef00000000

static bool jump_is_taken(const struct sock_filter *step, uint32_t value)
{
	if (BPF_OP(step->code) == BPF_JEQ)
		return value == step->k;
	if (BPF_OP(step->code) == BPF_JGT)
		return value > step->k;
	assert_int_equal(BPF_OP(step->code), BPF_JGE);
	return value >= step->k;
}

static uint32_t run(const struct sock_filter *step, uint32_t arch, int number, const uint64_t args[6])
{
	struct seccomp_data data = {.nr = number, .arch = arch};
	uint32_t value = 0;

	memcpy(data.args, args, sizeof(data.args));
	for (; step->code != BPF_RET; step++) {
		if (step->code == (BPF_LD | BPF_ABS))
			memcpy(&value, (char *)&data + step->k, sizeof(value));
		else if (step->code == (BPF_ALU | BPF_AND))
			value &= step->k;
		else if (step->code == BPF_JMP)
			step += step->k;
		else
			step += jump_is_taken(step, value) ? step->jt : step->jf;
	}
	return step->k;
}

static void assert_agreement(int number, const uint64_t args[6])
{
	static const uint32_t actions[] = {
		[REFUSED] = SECCOMP_RET_USER_NOTIF,
		[FORWARDED] = SECCOMP_RET_ALLOW,
		[NOTIFIED] = SECCOMP_RET_USER_NOTIF,
		[TRACED] = SECCOMP_RET_TRACE,
	};

	if (run(guest_program, AUDIT_ARCH_X86_64, number, args) !=
	    actions[syscall_outcome(number, args)->disposition])
		fail_msg("%s(%#lx, %#lx, %#lx)", syscall_entry(number)->name, args[0], args[1], args[2]);
}

static void the_filter_agrees_on_every_number(void **state)
{
	(void)state;
	for (int number = -1; number < 2048; number++)
		for (int value = -2; value < 70; value++)
			assert_agreement(number, (uint64_t[6]){value, value, value, value, value, value});
}

static void assert_agreement_near(int number, const struct rule *rule)
{
	uint64_t args[6] = {0};

	for (size_t i = 0; i < RULE_TESTS_MAX; i++)
		args[rule->tests[i].argument] |= rule->tests[i].value;
	assert_agreement(number, args);
	for (size_t bit = 0; bit < sizeof(args) * 8; bit++) {
		args[bit / 64] ^= UINT64_C(1) << bit % 64;
		assert_agreement(number, args);
		args[bit / 64] ^= UINT64_C(1) << bit % 64;
	}
}

static void the_filter_agrees_one_bit_away_from_every_rule(void **state)
{
	(void)state;
	for (int number = 0; number < SYSCALL_LIMIT; number++)
		for (size_t i = 0; i < syscall_entry(number)->rule_count; i++)
			assert_agreement_near(number, &syscall_entry(number)->rules[i]);
}

static void other_entry_points_are_refused(void **state)
{
	const uint64_t args[6] = {0};

	(void)state;
	for (int number = 0; number < 600; number++) {
		assert_int_equal(run(guest_program, AUDIT_ARCH_I386, number, args),
				 SECCOMP_RET_ERRNO | ENOSYS);
		assert_int_equal(run(guest_program, AUDIT_ARCH_X86_64, number | X32_BIT, args),
				 SECCOMP_RET_ERRNO | ENOSYS);
	}
}

static void assert_complete(const struct outcome *outcome)
{
	if (outcome->disposition == REFUSED)
		assert_true(outcome->error > 0 && outcome->reason);
	else
		assert_int_equal(outcome->handler == NULL, outcome->disposition == FORWARDED);
}

static void every_outcome_has_a_handler_or_a_reason(void **state)
{
	(void)state;
	for (int number = -1; number <= SYSCALL_LIMIT; number++) {
		const struct syscall_entry *entry = syscall_entry(number);

		assert_complete(&entry->outcome);
		for (size_t i = 0; i < entry->rule_count; i++)
			assert_complete(&entry->rules[i].outcome);
		assert_in_range(strlen(entry->formats), 0, 6);
		assert_int_equal(strspn(entry->formats, "dlxosva"), strlen(entry->formats));
	}
}

static int refusal(int number, uint64_t first, uint64_t second)
{
	return syscall_outcome(number, (uint64_t[6]){first, second})->error;
}

static void the_known_ways_out_are_refused(void **state)
{
	(void)state;
	assert_int_equal(refusal(SYS_ioctl, 0, UPPER_HALF | TIOCSTI), EPERM);
	assert_int_equal(syscall_outcome(SYS_clone, (uint64_t[6]){CLONE_UNTRACED})->disposition, TRACED);
	assert_int_equal(refusal(SYS_ptrace, PTRACE_SETREGS, 0), EPERM);
	assert_int_equal(refusal(SYS_clone, CLONE_NEWUSER, 0), EPERM);
	assert_int_equal(refusal(SYS_unshare, CLONE_NEWUSER, 0), EPERM);
	assert_int_equal(refusal(SYS_clone3, 0, 0), ENOSYS);
	assert_int_equal(refusal(SYS_io_uring_setup, 0, 0), ENOSYS);
	assert_int_equal(refusal(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER),
			 EBUSY);
	assert_int_equal(refusal(SYSCALL_LIMIT, 0, 0), ENOSYS);
}

static bool supervisor_may(int number, uint64_t first)
{
	return run(supervisor_program, AUDIT_ARCH_X86_64, number, (uint64_t[6]){first}) == SECCOMP_RET_ALLOW;
}

static void the_supervisor_starts_no_program_and_reaches_no_network(void **state)
{
	(void)state;
	assert_false(supervisor_may(SYS_execve, 0));
	assert_false(supervisor_may(SYS_clone, 0));
	assert_false(supervisor_may(SYS_socket, AF_INET));
	assert_true(supervisor_may(SYS_clone, CLONE_THREAD));
	assert_true(supervisor_may(SYS_socket, AF_UNIX));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_filter_agrees_on_every_number),
		cmocka_unit_test(the_filter_agrees_one_bit_away_from_every_rule),
		cmocka_unit_test(other_entry_points_are_refused),
		cmocka_unit_test(every_outcome_has_a_handler_or_a_reason),
		cmocka_unit_test(the_known_ways_out_are_refused),
		cmocka_unit_test(the_supervisor_starts_no_program_and_reaches_no_network),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
