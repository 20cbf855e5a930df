# LeakSanitizer stops every thread with ptrace at exit, and takes what their registers and stacks hold as live.
setup() {
	cat >leaky.c <<'END'
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static pthread_barrier_t ready;

static void *keep(void *manner)
{
	void *volatile kept = malloc(1000);
	struct stat status;

	pthread_barrier_wait(&ready);
	while (kept)
		if (manner == (void *)1)
			stat(".", &status);
		else if (manner == (void *)2)
			open("pipe", O_RDONLY);
		else if (manner == (void *)3)
			pause();
	return NULL;
}

static void *lose(void *size)
{
	void *volatile lost = malloc((size_t)size);

	lost = NULL;
	return lost;
}

int main(int count, char **words)
{
	pthread_t thread;

	pthread_barrier_init(&ready, NULL, 5);
	for (long manner = 0; manner < 4; manner++)
		pthread_create(&thread, NULL, keep, (void *)manner);
	pthread_barrier_wait(&ready);
	if (count > 1 && !pthread_create(&thread, NULL, lose, (void *)atol(words[1])))
		pthread_join(thread, NULL);
	return 0;
}
END
	mkfifo pipe
	cc -fsanitize=address -pthread -o address leaky.c
	cc -fsanitize=leak -pthread -o leak leaky.c
}

run() {
	for command in address leak 'address 77' 'leak 77'; do
		# shellcheck disable=SC2086 # a program and its argument
		./$command 2>/tmp/report.$$ || echo "status $?"
		echo "$command: $(grep -c 'fatal error' /tmp/report.$$) $(grep SUMMARY /tmp/report.$$)"
	done
	rm /tmp/report.$$
}
