#include "count.h"

#include <ctype.h>

long count_words(FILE *input)
{
	long words = 0;

	for (int last = ' ', next = getc(input); next != EOF; last = next, next = getc(input))
		if (isspace(last) && !isspace(next))
			words++;
	return words;
}
