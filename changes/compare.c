/* Compares one path three ways: the sandbox's file, the host's, and the one that the sandbox started from. */
#include <string.h>

#include "base/cleanup.h"
#include "changes/set.h"
#include "store/walk.h"

enum {
	MERGE_MAX = 8 << 20
};

struct base {
	struct store_version is;
	struct buffer text; /* its data is NULL if the content was not kept */
};

static void base_free(struct base *base)
{
	buffer_free(&base->text);
}

/* Set-id and sticky bits never reach the host, so they make no difference. */
static mode_t plain(int64_t mode)
{
	return S_ISLNK(mode) ? S_IFLNK | ACCESSPERMS : (mode_t)mode & (S_IFMT | ACCESSPERMS);
}

static bool same_bytes(const struct buffer *a, const struct buffer *b)
{
	return a->size == b->size && memcmp(a->data, b->data, a->size) == 0;
}

static bool has_base_text(const struct review *review, const struct shown *file, const struct base *base)
{
	AUTO_BUFFER struct buffer text = {0};

	return base->text.data && S_ISREG(file->is.mode) && file->is.size == base->is.size &&
	       shown_read(review, file, &text) == 0 && same_bytes(&text, &base->text);
}

static bool equals_base(const struct review *review, const struct shown *file, const struct base *base)
{
	if (S_ISDIR(file->is.mode))
		return S_ISDIR(base->is.mode);
	return version_equal(&file->is, &base->is) ||
	       (plain(file->is.mode) == plain(base->is.mode) && has_base_text(review, file, base));
}

static bool read_text(const struct review *review, const struct shown *file, struct buffer *text)
{
	return S_ISREG(file->is.mode) && shown_read(review, file, text) == 0 &&
	       strlen(text->data) == text->size;
}

static git_merge_file_input merge_input(const struct buffer *text)
{
	return (git_merge_file_input){
		.version = GIT_MERGE_FILE_INPUT_VERSION, .ptr = text->data, .size = text->size};
}

static bool merge_text(const struct buffer *base, const struct buffer *ours, const struct buffer *theirs,
		       struct buffer *merged)
{
	const git_merge_file_input inputs[] = {merge_input(base), merge_input(ours), merge_input(theirs)};
	__attribute__((cleanup(git_merge_file_result_free))) git_merge_file_result result = {0};

	git_start();
	return git_merge_file(&result, &inputs[0], &inputs[1], &inputs[2], NULL) == 0 &&
	       result.automergeable && buffer_append(merged, result.ptr, result.len) == 0;
}

/* Each permission bit that we changed is ours, and the others are the host's. */
static mode_t merge_modes(mode_t base, mode_t ours, mode_t theirs)
{
	return (ours & (base ^ ours)) | (theirs & ~(base ^ ours));
}

static bool merge(const struct review *review, struct change *change, const struct base *base)
{
	AUTO_BUFFER struct buffer ours = {.limit = MERGE_MAX}, theirs = {.limit = MERGE_MAX}, merged = {0};

	if (!base->text.data || !read_text(review, &change->ours, &ours) ||
	    !read_text(review, &change->host, &theirs) || !merge_text(&base->text, &ours, &theirs, &merged))
		return false;
	change->mode = merge_modes(plain(base->is.mode), change->mode, plain(change->host.is.mode));
	if (same_bytes(&merged, &theirs) && change->mode == plain(change->host.is.mode)) {
		change->kind = CHANGE_NONE;
		return true;
	}
	change->merged = must_allocate(malloc(sizeof(merged)));
	*change->merged = merged;
	merged.data = NULL;
	return true;
}

static void compare_with_base(const struct review *review, struct change *change, const struct base *base)
{
	if (equals_base(review, &change->host, base))
		return;
	if (!S_ISDIR(change->mode) && equals_base(review, &change->ours, base))
		change->kind = CHANGE_NONE;
	else
		change->conflict = !merge(review, change, base);
}

/* The sandbox never removed or replaced the host's file. It has renamed a parent, or never seen it. */
static int compare_without_base(struct change_set *set, struct change *change)
{
	int moved = change->host.is.mode ? moves_show(&set->moves, change->path) : 1;

	if (moved)
		return moved < 0 ? moved : 0;
	if (change->mode || change->displaced)
		change->conflict = true;
	else if (!S_ISDIR(change->host.is.mode))
		change->kind = CHANGE_NONE;
	change->stays = !change->conflict;
	return 0;
}

int change_compare(struct change_set *set, struct change *change)
{
	__attribute__((cleanup(base_free))) struct base base = {0};
	mode_t theirs = plain(change->host.is.mode);
	int covered;

	change->mode = plain(change->ours.is.mode);
	if (change->mode == theirs && shown_same_content(set->review, &change->ours, &change->host))
		return 0;
	change->kind = !theirs ? CHANGE_ADDED : change->mode ? CHANGE_MODIFIED : CHANGE_DELETED;
	if (S_ISDIR(change->mode) && (S_ISDIR(theirs) || !theirs))
		return 0;
	covered = store_get_covered(set->review->store, change->path, &base.is, &base.text);
	if (covered <= 0)
		return covered ? covered : compare_without_base(set, change);
	compare_with_base(set->review, change, &base);
	return 0;
}
