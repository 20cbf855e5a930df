#include "changes/objects.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <fnmatch.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/resolve.h"

enum {
	/* Fewer arrive as loose objects, which git packs in its own time. */
	PACKED_LEAST = 1000
};

static uint32_t count_in_pack(int pack)
{
	uint32_t header[3];

	return pread(pack, header, sizeof(header), 0) == sizeof(header) ? ntohl(header[2]) : 0;
}

void objects_exclude_refs(const struct mirror *mirror, const char *prefix, struct buffer *revisions)
{
	FOR_EACH_ENTRY(ref, &mirror->refs)
		if (path_below(ref->name, prefix))
			buffer_printf(revisions, "^%s\n", ref->id.text);
}

/* Objects that the sandbox has fetched into a partial clone may lead to others that only the remote has. */
static bool has_promises(const struct mirror *ours)
{
	for (size_t i = 0; ours->is_partial && i < ours->layer_objects.count; i++)
		if (fnmatch("pack/*.promisor", ours->layer_objects.items[i], 0) == 0)
			return true;
	return false;
}

static int transfer(struct mirror *ours, struct mirror *host, const struct buffer *revisions)
{
	AUTO_CLOSE int pack = or_errno(openat(ours->scratch.dir, "outgoing",
					      O_RDWR | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600));
	int err = pack < 0 ? pack
			   : mirror_run(ours, NULL,
					(struct git_call){GIT_WORDS("pack-objects", "-q", "--revs", "--local",
								    "--stdout", "--delta-base-offset",
								    "--missing=allow-any"),
							  .input = revisions, .output_fd = pack});

	if (err || !count_in_pack(pack))
		return err;
	return mirror_run(host, NULL,
			  (struct git_call){GIT_WORDS("index-pack", "--stdin", "--fsck-objects",
						      has_promises(ours) ? "--promisor" : NULL),
					    .input_fd = pack});
}

static int read_shallow(const struct mirror *mirror, struct buffer *text)
{
	int err = buffer_read_file(text, mirror->scratch.dir, "git/shallow");

	if (err == -ENOENT)
		buffer_free(text);
	return err == -ENOENT ? 0 : err;
}

/* The sandbox may say where its own history is cut off, but not cut off the host's. */
static int take_shallow(struct mirror *ours, struct mirror *host)
{
	AUTO_BUFFER struct buffer theirs = {0}, text = {0}, answers = {0};
	int err = read_shallow(ours, &text) ?: read_shallow(host, &theirs);
	size_t before = theirs.size;

	if (!err && text.size)
		err = mirror_run(host, NULL,
				 (struct git_call){GIT_WORDS("cat-file", "--batch-check"), .input = &text,
						   .output = &answers});
	AUTO_STRINGS struct strings lines = strings_split(answers.data, "\n");

	for (size_t i = 0; i < lines.count; i++) {
		struct object_id id = id_parse(lines.items[i]);

		if (*id.text && strcmp(lines.items[i] + strlen(id.text), " missing") == 0)
			buffer_printf(&theirs, "%s\n", id.text);
	}
	return err || theirs.size == before
		       ? err
		       : scratch_write(&host->scratch, "git/shallow", theirs.data, theirs.size);
}

int objects_import(struct repository *repository, const struct buffer *wanted)
{
	struct mirror *ours = repository->mirrors[SIDE_SANDBOX], *host = repository->mirrors[SIDE_HOST];
	AUTO_BUFFER struct buffer revisions = LARGE_BUFFER;

	if (!wanted->size)
		return wanted->error;
	buffer_append(&revisions, wanted->data, wanted->size);
	objects_exclude_refs(host, "refs", &revisions);
	return revisions.error ?: take_shallow(ours, host) ?: transfer(ours, host, &revisions)
		       ?: mirror_run(host, NULL,
				     (struct git_call){GIT_WORDS("rev-list", "--objects", "--quiet", "--stdin",
								 host->is_partial ? "--missing=allow-promisor" : NULL),
						       .input = &revisions});
}

/* Returns 1 if the pack is worth keeping as it is. */
static int loosen(struct mirror *host, const char *stem)
{
	AUTO_FREE char *path = string_format("%s/%s.pack", host->scratch.path, stem);
	AUTO_FREE char *promisor = string_format("%s.promisor", stem);
	AUTO_FREE char *variable = string_format("GIT_OBJECT_DIRECTORY=%s/loose/objects", host->scratch.path);
	AUTO_CLOSE int pack = disk_open(path, O_RDONLY);

	if (pack < 0 || count_in_pack(pack) >= PACKED_LEAST || path_exists(host->scratch.path, promisor))
		return pack < 0 ? pack : 1;
	return mirror_run(
		host, NULL,
		(struct git_call){GIT_WORDS("unpack-objects", "-q"), GIT_WORDS(variable), .input_fd = pack});
}

int objects_list_imported(struct repository *repository, struct strings *files)
{
	/* Git finds a pack by its index, so that comes last. */
	static const char *const suffixes[] = {".pack", ".promisor", ".idx"};
	struct mirror *host = repository->mirrors[SIDE_HOST];
	AUTO_STRINGS struct strings names = {0};
	int result = scratch_make_way(&host->scratch, "loose/objects/")
			     ?: scratch_list(&host->scratch, "git/objects/pack", &names);

	for (size_t i = 0; result >= 0 && i < names.count; i++) {
		if (fnmatch("*.pack", names.items[i], 0) != 0)
			continue;
		*strrchr(names.items[i], '.') = 0;
		result = loosen(host, names.items[i]);
		for (size_t j = 0; result > 0 && j < ARRAY_SIZE(suffixes); j++) {
			AUTO_FREE char *name = string_format("%s%s", names.items[i], suffixes[j]);

			if (path_exists(host->scratch.path, name))
				strings_add(files, name);
		}
	}
	return result < 0 ? result : scratch_list(&host->scratch, "loose/objects", files);
}

int objects_list_needless(struct repository *repository, struct strings *files)
{
	const struct strings *names = &repository->mirrors[SIDE_SANDBOX]->layer_objects;
	AUTO_FREE char *objects = path_join(repository->common, "objects");
	AUTO_BUFFER struct buffer ids = LARGE_BUFFER, answers = LARGE_BUFFER;
	int err = 0;

	for (size_t i = 0; i < names->count; i++) {
		AUTO_FREE char *digits = string_format("%.2s%s", names->items[i], names->items[i] + 3);

		if (path_exists(objects, names->items[i]))
			strings_add(files, names->items[i]);
		else if (strcmp(id_parse(digits).text, digits) == 0)
			buffer_printf(&ids, "%s\n", digits);
	}
	if (ids.size)
		err = mirror_run(repository->mirrors[SIDE_HOST], NULL,
				 (struct git_call){GIT_WORDS("cat-file", "--batch-check=%(objectname)"),
						   .input = &ids, .output = &answers});
	AUTO_STRINGS struct strings lines = strings_split(answers.data, "\n");

	for (size_t i = 0; i < lines.count; i++)
		if (strcmp(id_parse(lines.items[i]).text, lines.items[i]) == 0)
			strings_take(files, string_format("%.2s/%s", lines.items[i], lines.items[i] + 2));
	return err;
}

int objects_count(struct mirror *mirror, const struct buffer *revisions, size_t *count)
{
	AUTO_BUFFER struct buffer number = {0};
	int err = mirror_run(mirror, NULL,
			     (struct git_call){GIT_WORDS("rev-list", "--count", "--stdin"),
					       .input = revisions, .output = &number});

	*count = err ? 0 : strtoull(number.data, NULL, 10);
	return err;
}

bool objects_descend(struct mirror *mirror, struct object_id commit, struct object_id ancestor)
{
	if (!*ancestor.text || id_equal(commit, ancestor))
		return true;
	return *commit.text &&
	       mirror_ask(mirror, NULL,
			  (struct git_call){.words = GIT_WORDS("merge-base", "--is-ancestor", ancestor.text,
							       commit.text)}) == 0;
}

struct object_id objects_fork_point(struct mirror *mirror, struct object_id a, struct object_id b)
{
	AUTO_BUFFER struct buffer answer = {0};

	if (*a.text && *b.text)
		mirror_ask(mirror, NULL,
			   (struct git_call){GIT_WORDS("merge-base", a.text, b.text), .output = &answer});
	return id_parse(answer.data);
}
