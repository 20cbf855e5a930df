/* Merges the host's edits into the sandbox's copies of text files. */
#include "base/cleanup.h"
#include "base/resolve.h"
#include "changes/follow.h"
#include "changes/put.h"
#include "changes/renew.h"
#include "changes/text.h"
#include "policy/files.h"
#include "store/notes.h"
#include "store/unwritten.h"
#include "store/walk.h"

static void note_if_stale(const char *path, const struct store_version *covered, void *paths)
{
	struct store_version host;

	if (!disk_look(path, &host, NULL) && !version_equal(&host, covered))
		strings_add(paths, path);
}

static bool is_stale_copy(const struct review *review, const char *path, struct shown *copy)
{
	AUTO_FREE char *above = path_parent(path);
	AUTO_SHOWN struct shown parent = {0};

	return !store_get_note(review->store, NOTE_KEPT, path, NULL) && !shown_at(review, above, &parent) &&
	       shown_is_in_place(&parent, above) && !shown_below(review, &parent, basename(path), copy) &&
	       copy->id && S_ISREG(copy->is.mode) && !(copy->flags & STORE_HELD) &&
	       policy_keeps_text(review->policy, path);
}

/*
 * The host's other edits come in, or a commit inside would take them back. The base gains them too, and no
 * version of the host's, so that the conflict stays. `texts` are the base, ours, and ours with those edits.
 */
static int merge_around_conflict(const struct review *review, const char *path, const struct shown *copy,
				 const struct store_version *covered, const struct buffer texts[3])
{
	AUTO_BUFFER struct buffer base = {0};
	int result = text_equal(&texts[1], &texts[2])
			     ? 0
			     : text_merge(&texts[1], &texts[0], &texts[2], CONFLICT_MARK, &base);

	const struct store_version version = version_unseen(covered->mode, (int64_t)base.size);

	if (result <= 0)
		return result;
	return put_data(review, path, copy->is.mode, &texts[2])
		       ?: store_cover(review->store, path, &version, &base);
}

static int merge_file(const struct review *review, const char *path)
{
	AUTO_BUFFER struct buffer base = {0}, ours = TEXT_BUFFER, hosts = TEXT_BUFFER, merged = {0};
	AUTO_SHOWN struct shown copy = {0}, host = {0};
	struct store_version covered, after;
	int result = store_get_covered(review->store, path, &covered, &base);
	mode_t mode;

	if (result <= 0 || !is_stale_copy(review, path, &copy) || !text_read(review, &copy, &ours) ||
	    shown_on_host(review, path, &host) || text_has_writer(review, &copy))
		return result < 0 ? result : 0;
	if (text_equal(&ours, &base) && copy.is.mode == covered.mode)
		return renew_show_host(review, path);
	if (!text_read(review, &host, &hosts) || disk_look(path, &after, NULL) ||
	    !version_equal(&after, &host.is))
		return 0;
	result = text_merge(&base, &ours, &hosts, CONFLICT_KEEP_OURS, &merged);
	if (result <= 0)
		return result ? result
			      : merge_around_conflict(review, path, &copy, &covered,
						      (struct buffer[]){base, ours, merged});
	mode = merge_modes(covered.mode, copy.is.mode, host.is.mode);
	if (text_equal(&merged, &hosts) && mode == host.is.mode)
		return renew_show_host(review, path);
	return (text_equal(&merged, &ours) && mode == copy.is.mode ? 0
								   : put_data(review, path, mode, &merged))
		       ?: store_cover(review->store, path, &host.is, &hosts);
}

int follow_edits(const struct review *review)
{
	AUTO_STRINGS struct strings paths = {0};
	int err = store_each_text(review->store, review->policy->workspace, note_if_stale, &paths);

	for (size_t i = 0; !err && i < paths.count; i++)
		err = merge_file(review, paths.items[i]);
	return err;
}

static bool copy_can_follow(const struct review *review, const struct shown *copy, const struct shown *host,
			    const struct store_version *covered, const struct buffer *base)
{
	__attribute__((cleanup(store_node_free))) struct store_node row = {0};
	AUTO_BUFFER struct buffer ours = TEXT_BUFFER, hosts = TEXT_BUFFER;

	if (!base->data)
		return !store_get_node(review->store, copy->id, &row) &&
		       store_is_unwritten(review->store, &row, covered);
	return text_read(review, copy, &ours) && !text_has_writer(review, copy) &&
	       (text_equal(&ours, base) || text_read(review, host, &hosts));
}

bool follow_can_reach(const struct review *review, const char *path)
{
	AUTO_SHOWN struct shown ours = {0}, host = {0};
	AUTO_BUFFER struct buffer base = {0};
	struct store_version covered;

	if (shown_at(review, path, &ours) || (ours.is.mode && !ours.id) || S_ISDIR(ours.is.mode) ||
	    ours.flags & STORE_HELD || shown_on_host(review, path, &host) ||
	    !(ours.is.mode || host.is.mode) || shown_same_content(review, &ours, &host))
		return true;
	if (store_get_covered(review->store, path, &covered, &base) <= 0)
		return !ours.is.mode || !host.is.mode;
	return version_equal(&covered, &host.is) ||
	       (ours.id && copy_can_follow(review, &ours, &host, &covered, &base));
}
