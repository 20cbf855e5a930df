/*
 * Runs at build time: compiles the guests' filter from the table of system calls, and the supervisor's own,
 * and prints both as C arrays. So ukrun neither loads libseccomp nor compiles a filter when it starts.
 */
#include <err.h>
#include <errno.h>
#include <linux/filter.h>
#include <sched.h>
#include <seccomp.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "syscalls/table.h"

enum {
	API_WITH_NOTIFICATION = 5,
	OPTIMIZE_AS_TREE = 2,
};

static void check(int result, const char *what)
{
	if (result < 0)
		errx(1, "%s: %s", what, strerror(-result));
}

/* libseccomp has no masked inequality, so "differs" becomes one alternative for each bit that can. */
static size_t expand(const struct scalar_test *test, struct scmp_arg_cmp alternatives[64])
{
	size_t count = 0;

	if (!test->differs) {
		alternatives[0] = SCMP_CMP(test->argument, SCMP_CMP_MASKED_EQ, test->mask, test->value);
		return 1;
	}
	for (uint64_t bit = 1; bit; bit <<= 1)
		if (test->mask & bit)
			alternatives[count++] =
				SCMP_CMP(test->argument, SCMP_CMP_MASKED_EQ, bit, ~test->value & bit);
	return count;
}

static void add(scmp_filter_ctx filter, int number, const struct outcome *outcome,
		const struct scmp_arg_cmp *comparisons, unsigned count)
{
	uint32_t action = outcome->disposition == FORWARDED ? SCMP_ACT_ALLOW : SCMP_ACT_TRACE(0);

	check(seccomp_rule_add_exact_array(filter, action, number, count, comparisons),
	      syscall_entry(number)->name);
}

static void add_rule(scmp_filter_ctx filter, int number, const struct rule *rule)
{
	struct scmp_arg_cmp first[64];
	struct scmp_arg_cmp second[64];
	size_t first_count = expand(&rule->tests[0], first);
	size_t second_count = expand(&rule->tests[1], second);

	_Static_assert(RULE_TESTS_MAX == 2, "every test must reach the filter");
	for (size_t i = 0; i < first_count; i++)
		for (size_t j = 0; j < second_count; j++)
			add(filter, number, &rule->outcome, (struct scmp_arg_cmp[]){first[i], second[j]},
			    rule->tests[1].mask ? 2 : 1);
}

static void add_syscall(scmp_filter_ctx filter, int number)
{
	const struct syscall_entry *entry = syscall_entry(number);

	if (!outcome_notifies(&entry->outcome)) {
		if (entry->rule_count)
			errx(1, "%s: an unconditional rule would replace its other rules", entry->name);
		add(filter, number, &entry->outcome, NULL, 0);
	}
	for (size_t i = 0; i < entry->rule_count; i++)
		if (!outcome_notifies(&entry->rules[i].outcome))
			add_rule(filter, number, &entry->rules[i]);
}

static scmp_filter_ctx new_filter(uint32_t default_action)
{
	scmp_filter_ctx filter = seccomp_init(default_action);

	if (!filter)
		errx(1, "libseccomp cannot make a filter; version 2.5 or later is needed");
	check(seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS)),
	      "other architectures");
	return filter;
}

static scmp_filter_ctx guest_filter(void)
{
	scmp_filter_ctx filter = new_filter(SCMP_ACT_NOTIFY);

	check(seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, OPTIMIZE_AS_TREE), "optimisation");
	for (int number = 0; number < SYSCALL_LIMIT; number++)
		add_syscall(filter, number);
	return filter;
}

/* The ways out that Landlock leaves open. glibc answers ENOSYS from clone3 by using clone. */
static scmp_filter_ctx supervisor_filter(void)
{
	static const int refused[] = {
		SCMP_SYS(execve),          SCMP_SYS(execveat),       SCMP_SYS(fork),
		SCMP_SYS(vfork),           SCMP_SYS(clone3),         SCMP_SYS(unshare),
		SCMP_SYS(setns),           SCMP_SYS(io_uring_setup), SCMP_SYS(bpf),
		SCMP_SYS(perf_event_open), SCMP_SYS(userfaultfd),    SCMP_SYS(add_key),
		SCMP_SYS(request_key),     SCMP_SYS(keyctl),         SCMP_SYS(open_by_handle_at),
	};
	const uint32_t refuse = SCMP_ACT_ERRNO(ENOSYS);
	scmp_filter_ctx filter = new_filter(SCMP_ACT_ALLOW);

	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		check(seccomp_rule_add(filter, refuse, refused[i], 0), syscall_entry(refused[i])->name);
	check(seccomp_rule_add(filter, refuse, SCMP_SYS(clone), 1,
			       SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_THREAD, 0)),
	      "clone");
	check(seccomp_rule_add(filter, refuse, SCMP_SYS(socket), 1, SCMP_A0(SCMP_CMP_NE, AF_UNIX)), "socket");
	return filter;
}

static void print(const char *name, scmp_filter_ctx filter)
{
	FILE *program = tmpfile();
	struct sock_filter step;

	if (!program)
		err(1, "temporary file");
	check(seccomp_export_bpf(filter, fileno(program)), "export");
	seccomp_release(filter);
	rewind(program);
	printf("static const struct sock_filter %s[] = {\n", name);
	while (fread(&step, sizeof(step), 1, program) == 1)
		printf("\t{%#x, %u, %u, %#x},\n", step.code, step.jt, step.jf, step.k);
	printf("};\n");
	if (ferror(program) || fclose(program) || fflush(stdout))
		err(1, "copying the filter");
}

int main(void)
{
	/* The kernel that builds ukrun need not be one that can run it. */
	check(seccomp_api_set(API_WITH_NOTIFICATION), "API level");
	print("guest_program", guest_filter());
	print("supervisor_program", supervisor_filter());
	return 0;
}
