/* Tests the library from several threads. With `leak` or `race`, it makes that mistake for a sanitizer. */
#include <pthread.h>
#include <stdbool.h>
#include <string.h>

#include "tally.h"

enum {
	THREADS = 4,
	LINES = 1000,
};

static bool races;
static int unguarded;

static void *add_text(void *tally)
{
	FILE *text = tmpfile();

	if (races)
		unguarded++;
	if (!text)
		return NULL;
	for (int i = 0; i < LINES; i++)
		fputs("to be or not to be\n", text);
	rewind(text);
	tally_read(tally, text);
	fclose(text);
	return NULL;
}

int main(int argc, char **argv)
{
	const char *mistake = argc > 1 ? argv[1] : "";
	struct tally *tally = tally_new();
	pthread_t threads[THREADS];

	races = strcmp(mistake, "race") == 0;
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, add_text, tally);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	int count = tally_count(tally, "be");

	tally_free(tally);
	for (int i = 0; strcmp(mistake, "leak") == 0 && i < LINES; i++)
		tally_new();
	printf("counted %d\n", count);
	return count != 2 * THREADS * LINES;
}
