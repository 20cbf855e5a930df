#include "base/parallel.h"

#include <stdatomic.h>
#include <sys/param.h>

#include "base/thread.h"

enum {
	RUN_LENGTH = 256,
	HELPERS_MAX = 7,
	STACK_SIZE = 512 << 10,
};

struct loop {
	size_t count;
	parallel_work *work;
	void *data;
	atomic_size_t next;
	atomic_int error;
};

static void take_runs(struct loop *loop, struct progress *progress)
{
	for (size_t first;
	     !loop->error && (first = atomic_fetch_add(&loop->next, RUN_LENGTH)) < loop->count;) {
		int err = loop->work(first, MIN(first + RUN_LENGTH, loop->count), loop->data);

		if (err)
			atomic_compare_exchange_strong(&loop->error, &(int){0}, err);
		if (progress) {
			progress->done = MAX(progress->done, first);
			progress_step(progress);
		}
	}
}

static void *help(void *loop)
{
	take_runs(loop, NULL);
	return NULL;
}

int parallel_run(size_t count, parallel_work *work, void *data, struct progress *progress)
{
	struct loop loop = {.count = count, .work = work, .data = data};
	pthread_t helpers[HELPERS_MAX];
	size_t started = 0;

	while (started < MIN(count / RUN_LENGTH, HELPERS_MAX) &&
	       thread_start(&helpers[started], STACK_SIZE, help, &loop) == 0)
		started++;
	take_runs(&loop, progress);
	while (started)
		pthread_join(helpers[--started], NULL);
	return loop.error;
}
