#include "base/thread.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/resource.h>

enum {
	STACKS_HEADROOM = 64 << 20
};

/* Freed memory stays in the heap, where it counts towards the limit but cannot become a stack. */
static int create_past_limit(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
			     void *argument)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	struct rlimit limit;
	int error = EAGAIN;

	pthread_mutex_lock(&lock);
	if (getrlimit(RLIMIT_DATA, &limit) == 0 && limit.rlim_cur < limit.rlim_max) {
		rlim_t raised = limit.rlim_cur + MIN(STACKS_HEADROOM, limit.rlim_max - limit.rlim_cur);

		setrlimit(RLIMIT_DATA, &(struct rlimit){raised, limit.rlim_max});
		error = pthread_create(thread, attributes, run, argument);
		setrlimit(RLIMIT_DATA, &limit);
	}
	pthread_mutex_unlock(&lock);
	return error;
}

int thread_start(pthread_t *thread, size_t stack_size, void *(*run)(void *), void *argument)
{
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, stack_size);
	int error = pthread_create(thread, &attributes, run, argument);

	if (error)
		error = create_past_limit(thread, &attributes, run, argument);
	pthread_attr_destroy(&attributes);
	return error ? -ENOMEM : 0;
}
