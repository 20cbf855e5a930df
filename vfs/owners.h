/*
 * Owners as guests see them. Under --fake-root the user's own ids show as root's, and what root makes is
 * recorded as the user's, so a run without the option finds those files its own. A guest may also give a
 * file to the account that has the user's number; the row then marks that id with OWNER_LITERAL.
 */
#pragma once

#include "vfs/identity.h"
#include "vfs/node.h"

#define OWNER_LITERAL (INT64_C(1) << 32)

/* `id` is the host's, or a row's. */
static inline id_t owner_shown(enum id_kind kind, int64_t id)
{
	return vfs.policy->fake_root && id == vfs.own_ids[kind] ? 0 : (id_t)id;
}

static inline int64_t owner_recorded(enum id_kind kind, id_t shown)
{
	if (!vfs.policy->fake_root)
		return shown;
	if (!shown)
		return vfs.own_ids[kind];
	return shown == vfs.own_ids[kind] ? OWNER_LITERAL | shown : shown;
}

/* For a real file's attributes. */
static inline void owners_show(struct attributes *attributes)
{
	attributes->uid = owner_shown(USER_IDS, attributes->uid);
	attributes->gid = owner_shown(GROUP_IDS, attributes->gid);
}
