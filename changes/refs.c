#include "changes/refs.h"

#include <string.h>
#include <uthash.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "base/text.h"

enum {
	REF_FILE_MAX = 4096,
	/* With the git directory and a prefix, it must still be a path, and each part a file name. */
	REF_NAME_MAX = 1024,
};

struct packed_ref {
	const char *name;
	git_oid id;
	UT_hash_handle hh;
};

static bool is_valid_name(const char *name)
{
	int valid = 0;

	git_start();
	return path_below(name, "refs") && strlen(name) < REF_NAME_MAX &&
	       git_reference_name_is_valid(&valid, name) == 0 && valid;
}

/* Returns what follows the id, or NULL. */
static const char *parse_id(const char *text, git_oid *id)
{
	if (strspn(text, "0123456789abcdefABCDEF") != GIT_OID_HEXSZ ||
	    git_oid_fromstrn(id, text, GIT_OID_HEXSZ) < 0)
		return NULL;
	return text + GIT_OID_HEXSZ;
}

static int parse_packed(struct refs *refs)
{
	char *rest = refs->packed_text.data;

	for (const char *line; (line = strsep(&rest, "\n"));) {
		struct packed_ref *ref;
		git_oid id;

		if (!*line || *line == '#' || *line == '^')
			continue;
		line = parse_id(line, &id);
		if (!line || *line != ' ')
			return -EBADMSG;
		ref = must_allocate(malloc(sizeof(*ref)));
		*ref = (struct packed_ref){.name = line + 1, .id = id};
		HASH_ADD_KEYPTR(hh, refs->packed, ref->name, strlen(ref->name), ref);
		must_allocate(ref->hh.tbl);
	}
	return 0;
}

int refs_open(struct refs *refs, const struct review *review, const struct checkout *checkout, enum side side)
{
	__typeof__(&shown_at) find = side == SIDE_HOST ? shown_on_host : shown_at;
	AUTO_SHOWN struct shown packed = {0};
	int err;

	*refs = (struct refs){.review = review, .packed_text.limit = 4 * BUFFER_DEFAULT_LIMIT};
	git_start();
	err = find(review, checkout->common, &refs->common);
	if (!err)
		err = find(review, checkout->git_dir, &refs->git_dir);
	if (!err)
		err = shown_below(review, &refs->common, "packed-refs", &packed);
	if (err || !packed.is.mode)
		return err;
	refs->packed_in_layer = packed.id;
	return !S_ISREG(packed.is.mode) || shown_read(review, &packed, &refs->packed_text)
		       ? -EBADMSG
		       : parse_packed(refs);
}

void refs_free(struct refs *refs)
{
	struct packed_ref *ref = refs->packed;

	HASH_CLEAR(hh, refs->packed);
	while (ref) {
		AUTO_FREE struct packed_ref *done = ref;

		ref = done->hh.next;
	}
	buffer_free(&refs->packed_text);
	shown_free(&refs->common);
	shown_free(&refs->git_dir);
}

int refs_read_head(const struct review *review, const struct shown *directory, const char *name,
		   struct head *head)
{
	static const char prefix[] = "ref: ";
	AUTO_BUFFER struct buffer text = {.limit = REF_FILE_MAX};
	int err = shown_read_below(review, directory, name, &text);

	*head = (struct head){0};
	if (err)
		return err == -EFBIG ? -EBADMSG : err;
	text.data[strcspn(text.data, "\r\n")] = 0;
	if (!text_starts_with(text.data, prefix))
		return parse_id(text.data, &head->id) ? 0 : -EBADMSG;
	if (!is_valid_name(text.data + strlen(prefix)))
		return -EBADMSG;
	head->branch = string_copy(text.data + strlen(prefix));
	return 0;
}

static const struct packed_ref *find_packed(const struct refs *refs, const char *name, size_t length)
{
	struct packed_ref *ref;

	HASH_FIND(hh, refs->packed, name, length, ref);
	return ref;
}

int refs_lookup(const struct refs *refs, const char *name, git_oid *id)
{
	const struct packed_ref *packed = find_packed(refs, name, strlen(name));
	struct head loose;
	int err = refs_read_head(refs->review, &refs->common, name, &loose);

	free(loose.branch);
	*id = err == -ENOENT && packed ? packed->id : loose.id;
	return err == -ENOENT ? 0 : err;
}

bool refs_block(const struct refs *refs, const char *name)
{
	AUTO_SHOWN struct shown own = {0};

	if (shown_below(refs->review, &refs->common, name, &own) || own.is.mode)
		return true;
	for (const char *end = name; (end = strchr(end + 1, '/'));) {
		AUTO_FREE char *parent = must_allocate(strndup(name, end - name));
		AUTO_SHOWN struct shown file = {0};

		if (find_packed(refs, name, end - name) ||
		    shown_below(refs->review, &refs->common, parent, &file) ||
		    (file.is.mode && !S_ISDIR(file.is.mode)))
			return true;
	}
	for (const struct packed_ref *ref = refs->packed; ref; ref = ref->hh.next)
		if (path_below(ref->name, name))
			return true;
	return false;
}

static int list_loose(const struct refs *refs, const char *name, struct strings *pending,
		      struct strings *names)
{
	AUTO_STRINGS struct strings children = {0};
	AUTO_SHOWN struct shown file = {0};
	int err = shown_below(refs->review, &refs->common, name, &file);

	if (err || !file.id || strlen(name) >= REF_NAME_MAX)
		return err;
	if (S_ISREG(file.is.mode) && is_valid_name(name))
		strings_add(names, name);
	err = shown_list_layer(refs->review, &file, &children);
	for (size_t i = 0; i < children.count; i++)
		strings_take(pending, string_format("%s/%s", name, children.items[i]));
	return err;
}

int refs_list_layer(const struct refs *refs, struct strings *names)
{
	AUTO_STRINGS struct strings pending = {0};
	int err = 0;

	strings_add(&pending, "refs");
	for (size_t i = 0; !err && i < pending.count; i++)
		err = list_loose(refs, pending.items[i], &pending, names);
	for (const struct packed_ref *ref = refs->packed; ref && refs->packed_in_layer; ref = ref->hh.next)
		if (is_valid_name(ref->name))
			strings_add(names, ref->name);
	strings_sort(names);
	return err;
}
