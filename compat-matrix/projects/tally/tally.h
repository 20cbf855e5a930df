/* Counts words. Any thread may add to a tally. */
#pragma once

#include <stdio.h>

struct tally *tally_new(void);
void tally_read(struct tally *tally, FILE *text);
int tally_count(struct tally *tally, const char *word);
void tally_free(struct tally *tally);
