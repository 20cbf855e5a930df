/*
 * usage: mutate SEED COUNT FILE...
 * Gives a target the files, and then COUNT damaged copies. Unlike libFuzzer it needs no clang, and makes the
 * same inputs whatever the code does. Each input is first written to ./input, to be there after a crash.
 */
#include <err.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

#include "base/buffer.h"
#include "base/strings.h"
#include "tests/fuzz/parsers.h"
#include "tests/fuzz/random.h"

_Thread_local uint64_t random_state;

static void splice_in(struct buffer *input, size_t at, size_t removed, const void *bytes, size_t size,
		      int times)
{
	struct buffer result = {0};

	buffer_append(&result, input->data, at);
	while (times-- > 0)
		buffer_append(&result, bytes, size);
	at = MIN(at + removed, input->size);
	buffer_append(&result, input->data + at, input->size - at);
	buffer_free(input);
	*input = result;
}

static void damage(struct buffer *input, const struct buffer *donor)
{
	size_t at = below(input->size + 1), from = below(donor->size);
	size_t size = below(MIN(donor->size - from, 40) + 1), width = ANY(1, 1, 2, 4, 8);
	uint64_t number = ONE_IN(2) ? edge_number() : random_word();

	switch (below(5)) {
	case 0:
		splice_in(input, at / width * width, width, &number, width, 1);
		break;
	case 1:
		splice_in(input, at, below(2), &ANY_OF("\r\n \t:;%/.*?\"'[]=0"), 1, 1);
		break;
	case 2:
		splice_in(input, at, ONE_IN(8) ? input->size : below(16), "", 0, 0);
		break;
	default:
		splice_in(input, at, ONE_IN(2) ? size : 0, donor->data + from, size,
			  ONE_IN(16) ? below(300) : 1);
	}
}

static void try(const struct buffer *input, int record)
{
	AUTO_FREE uint8_t *exact = memcpy(must_allocate(malloc(input->size)), input->data, input->size);

	if (pwrite(record, exact, input->size, 0) < 0 || ftruncate(record, (off_t)input->size))
		err(2, "input");
	LLVMFuzzerTestOneInput(exact, input->size);
}

int main(int argc, char **argv)
{
	if (argc < 4)
		errx(2, "usage: mutate SEED COUNT FILE...");
	size_t count = argc - 3;
	AUTO_FREE struct buffer *samples = must_allocate(calloc(count, sizeof(*samples)));
	int record = open("input", O_WRONLY | O_CREAT, 0644);

	random_state = strtoull(argv[1], NULL, 10);
	for (size_t i = 0; i < count; i++) {
		if (buffer_read_file(&samples[i], AT_FDCWD, argv[3 + i]))
			errx(2, "cannot read %s", argv[3 + i]);
		try(&samples[i], record);
	}
	for (long left = strtol(argv[2], NULL, 10); left > 0; left--) {
		AUTO_BUFFER struct buffer input = {0};
		const struct buffer *sample = &samples[below(count)];

		buffer_append(&input, sample->data, sample->size);
		do
			damage(&input, &samples[below(count)]);
		while (ONE_IN(2));
		try(&input, record);
	}
	for (size_t i = 0; i < count; i++)
		buffer_free(&samples[i]);
	return 0;
}
