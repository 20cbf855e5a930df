/* Tells how much would be lost with a sandbox. */
#include "changes/changes.h"
#include "changes/import.h"
#include "changes/set.h"

int changes_count(const struct review *review, struct unapplied *unapplied)
{
	AUTO_CHANGE_SET struct change_set set = {0};
	AUTO_IMPORTS struct import *imports = NULL;
	int err = change_set_scan(&set, review);

	*unapplied = (struct unapplied){0};
	if (!err)
		err = imports_plan(review, set.checkouts, &(struct strings){0}, &imports);
	store_finish(review->store, false);
	for (size_t i = 0; !err && i < set.count; i++)
		if (change_is_listed(set.items[i]) && !set.items[i]->in_git_dir)
			++*(set.items[i]->ignored ? &unapplied->ignored : &unapplied->files);
	for (const struct import *import = imports; import; import = import->next) {
		unapplied->refs += import->obstacle != NULL;
		for (const struct ref_update *update = import->updates; update; update = update->next)
			unapplied->refs++;
	}
	return err;
}
