#include "tally.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct word {
	struct word *next;
	int count;
	char text[64];
};

struct tally {
	pthread_mutex_t lock;
	struct word *words;
};

struct tally *tally_new(void)
{
	struct tally *tally = calloc(1, sizeof(*tally));

	if (!tally || pthread_mutex_init(&tally->lock, NULL))
		abort();
	return tally;
}

static struct word *find(struct tally *tally, const char *text)
{
	struct word **link = &tally->words;

	while (*link && strcmp((*link)->text, text) != 0)
		link = &(*link)->next;
	if (*link)
		return *link;
	*link = calloc(1, sizeof(**link));
	if (!*link)
		abort();
	snprintf((*link)->text, sizeof((*link)->text), "%s", text);
	return *link;
}

void tally_read(struct tally *tally, FILE *text)
{
	char word[64];

	while (fscanf(text, "%63s", word) == 1) {
		pthread_mutex_lock(&tally->lock);
		find(tally, word)->count++;
		pthread_mutex_unlock(&tally->lock);
	}
}

int tally_count(struct tally *tally, const char *word)
{
	pthread_mutex_lock(&tally->lock);
	int count = find(tally, word)->count;

	pthread_mutex_unlock(&tally->lock);
	return count;
}

void tally_free(struct tally *tally)
{
	for (struct word *word; (word = tally->words); free(word))
		tally->words = word->next;
	free(tally);
}
