#include "changes/digest.h"

#include <inttypes.h>
#include <openssl/evp.h>
#include <stdio.h>

#include "base/cleanup.h"

static struct object_id hash(const struct review *review, const struct shown *file, const EVP_MD *algorithm,
			     const char *header, size_t header_size)
{
	static char chunk[64 << 10];
	AUTO_CLOSE int fd = S_ISREG(file->is.mode) ? shown_open(review, file) : -1;
	EVP_MD_CTX *context = must_allocate(EVP_MD_CTX_new());
	bool ok = EVP_DigestInit(context, algorithm) && EVP_DigestUpdate(context, header, header_size);
	unsigned char bytes[EVP_MAX_MD_SIZE];
	struct object_id id = {0};
	unsigned count = 0;

	if (file->target)
		ok = ok && EVP_DigestUpdate(context, file->target, strlen(file->target));
	for (ssize_t size; ok && !file->target && (size = read(fd, chunk, sizeof(chunk)));)
		ok = size > 0 && EVP_DigestUpdate(context, chunk, size);
	ok = ok && EVP_DigestFinal(context, bytes, &count);
	for (size_t i = 0; ok && i < count; i++)
		snprintf(id.text + 2 * i, 3, "%02x", bytes[i]);
	EVP_MD_CTX_free(context);
	return id;
}

struct object_id digest_sha256(const struct review *review, const struct shown *file)
{
	return hash(review, file, EVP_sha256(), "", 0);
}

bool digest_is_blob(const struct review *review, const struct shown *file, struct object_id id)
{
	char header[32];
	int length = snprintf(header, sizeof(header), "blob %" PRId64, file->is.size);

	if (!*id.text || !file->is.mode)
		return !*id.text && !file->is.mode;
	return id_equal(id, hash(review, file, id.text[40] ? EVP_sha256() : EVP_sha1(), header, length + 1));
}
