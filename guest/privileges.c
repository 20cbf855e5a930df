#include "guest/privileges.h"

#include <errno.h>
#include <linux/securebits.h>
#include <sys/prctl.h>

/* The capabilities that follow the user id for files. */
#define FILE_CAPABILITIES                                                                                    \
	(CAPABILITY(CAP_CHOWN) | CAPABILITY(CAP_DAC_OVERRIDE) | CAPABILITY(CAP_DAC_READ_SEARCH) |            \
	 CAPABILITY(CAP_FOWNER) | CAPABILITY(CAP_FSETID) | CAPABILITY(CAP_LINUX_IMMUTABLE) |                 \
	 CAPABILITY(CAP_MKNOD) | CAPABILITY(CAP_MAC_OVERRIDE))

static bool may_take_any(const struct identity *identity, enum id_kind kind)
{
	return identity_can(identity, kind == USER_IDS ? CAP_SETUID : CAP_SETGID);
}

static bool holds(const struct ids *ids, id_t id)
{
	return id == ids->real || id == ids->effective || id == ids->saved;
}

static bool may_take(const struct identity *identity, enum id_kind kind, id_t id)
{
	return id == NO_ID || holds(&identity->ids[kind], id) || may_take_any(identity, kind);
}

static id_t or_old(id_t id, id_t old)
{
	return id == NO_ID ? old : id;
}

static void follow_user_ids(struct identity *identity, const struct ids *old)
{
	const struct ids *now = &identity->ids[USER_IDS];

	if (holds(old, 0) && !holds(now, 0)) {
		if (!(identity->secure_bits & SECBIT_KEEP_CAPS))
			identity->permitted = identity->effective = 0;
		identity->ambient = 0;
	}
	if (!old->effective != !now->effective)
		identity->effective = now->effective ? 0 : identity->permitted;
}

static int change_ids(struct identity *identity, enum id_kind kind, id_t real, id_t effective, id_t saved)
{
	struct ids old = identity->ids[kind];

	effective = or_old(effective, old.effective);
	identity->ids[kind] =
		(struct ids){or_old(real, old.real), effective, or_old(saved, old.saved), effective};
	if (kind == USER_IDS && !(identity->secure_bits & SECBIT_NO_SETUID_FIXUP))
		follow_user_ids(identity, &old);
	return 0;
}

int privileges_set_id(struct identity *identity, enum id_kind kind, id_t id)
{
	const struct ids *old = &identity->ids[kind];

	if (id == NO_ID)
		return -EINVAL;
	if (may_take_any(identity, kind))
		return change_ids(identity, kind, id, id, id);
	return id == old->real || id == old->saved ? change_ids(identity, kind, NO_ID, id, NO_ID) : -EPERM;
}

int privileges_set_two_ids(struct identity *identity, enum id_kind kind, id_t real, id_t effective)
{
	const struct ids *old = &identity->ids[kind];
	bool saves = real != NO_ID || (effective != NO_ID && effective != old->real);

	if (real != NO_ID && real != old->real && real != old->effective && !may_take_any(identity, kind))
		return -EPERM;
	if (!may_take(identity, kind, effective))
		return -EPERM;
	return change_ids(identity, kind, real, effective, saves ? or_old(effective, old->effective) : NO_ID);
}

int privileges_set_three_ids(struct identity *identity, enum id_kind kind, id_t real, id_t effective,
			     id_t saved)
{
	const struct ids *old = &identity->ids[kind];

	/* A call that asks for nothing new leaves the id for files alone too. */
	if (or_old(real, old->real) == old->real && or_old(saved, old->saved) == old->saved &&
	    (effective == NO_ID || (effective == old->effective && effective == old->files)))
		return 0;
	if (!may_take(identity, kind, real) || !may_take(identity, kind, effective) ||
	    !may_take(identity, kind, saved))
		return -EPERM;
	return change_ids(identity, kind, real, effective, saved);
}

int privileges_set_files_id(struct identity *identity, enum id_kind kind, id_t id)
{
	id_t old = identity->ids[kind].files;

	if (id == NO_ID || !may_take(identity, kind, id))
		return -EPERM;
	identity->ids[kind].files = id;
	if (kind != USER_IDS || identity->secure_bits & SECBIT_NO_SETUID_FIXUP || !old == !id)
		return 0;
	if (id)
		identity->effective &= ~FILE_CAPABILITIES;
	else
		identity->effective |= identity->permitted & FILE_CAPABILITIES;
	return 0;
}

int privileges_set_capabilities(struct identity *identity, uint64_t effective, uint64_t permitted,
				uint64_t inheritable)
{
	uint64_t added = inheritable & ALL_CAPABILITIES & ~identity->inheritable;

	effective &= ALL_CAPABILITIES;
	permitted &= ALL_CAPABILITIES;
	if ((added & ~identity->permitted && !identity_can(identity, CAP_SETPCAP)) ||
	    added & ~identity->bounding || permitted & ~identity->permitted || effective & ~permitted)
		return -EPERM;
	identity->effective = effective;
	identity->permitted = permitted;
	identity->inheritable = inheritable & ALL_CAPABILITIES;
	identity->ambient &= permitted & inheritable;
	return 0;
}

static int set_secure_bits(struct identity *identity, uint64_t bits)
{
	unsigned locks = identity->secure_bits & SECURE_ALL_LOCKS;

	if ((locks >> 1 & (identity->secure_bits ^ bits)) || locks & ~bits ||
	    bits & ~(uint64_t)(SECURE_ALL_LOCKS | SECURE_ALL_BITS) || !identity_can(identity, CAP_SETPCAP))
		return -EPERM;
	identity->secure_bits = bits;
	return 0;
}

static int keep_capabilities(struct identity *identity, uint64_t keep)
{
	if (keep > 1)
		return -EINVAL;
	if (identity->secure_bits & SECBIT_KEEP_CAPS_LOCKED)
		return -EPERM;
	identity->secure_bits = (identity->secure_bits & ~SECBIT_KEEP_CAPS) | (keep ? SECBIT_KEEP_CAPS : 0);
	return 0;
}

static int drop_from_bounds(struct identity *identity, uint64_t capability)
{
	if (!identity_can(identity, CAP_SETPCAP))
		return -EPERM;
	if (capability > CAP_LAST_CAP)
		return -EINVAL;
	identity->bounding &= ~CAPABILITY(capability);
	return 0;
}

static int control_ambient(struct identity *identity, const uint64_t arguments[4])
{
	uint64_t request = arguments[0];

	if (arguments[1] > (request == PR_CAP_AMBIENT_CLEAR_ALL ? 0 : CAP_LAST_CAP) || arguments[2] ||
	    arguments[3])
		return -EINVAL;
	uint64_t bit = CAPABILITY(arguments[1]);

	switch (request) {
	case PR_CAP_AMBIENT_IS_SET:
		return (identity->ambient & bit) != 0;
	case PR_CAP_AMBIENT_RAISE:
		if (!(identity->permitted & identity->inheritable & bit) ||
		    identity->secure_bits & SECBIT_NO_CAP_AMBIENT_RAISE)
			return -EPERM;
		identity->ambient |= bit;
		return 0;
	case PR_CAP_AMBIENT_LOWER:
		identity->ambient &= ~bit;
		return 0;
	case PR_CAP_AMBIENT_CLEAR_ALL:
		identity->ambient = 0;
		return 0;
	default:
		return -EINVAL;
	}
}

int privileges_control(struct identity *identity, int option, const uint64_t arguments[4])
{
	uint64_t value = arguments[0], rest = arguments[1] | arguments[2] | arguments[3];

	switch (option) {
	case PR_GET_KEEPCAPS:
		return (identity->secure_bits & SECBIT_KEEP_CAPS) != 0;
	case PR_SET_KEEPCAPS:
		return keep_capabilities(identity, value);
	case PR_CAPBSET_READ:
		return value > CAP_LAST_CAP ? -EINVAL : (identity->bounding & CAPABILITY(value)) != 0;
	case PR_CAPBSET_DROP:
		return drop_from_bounds(identity, value);
	case PR_GET_SECUREBITS:
		return (int)identity->secure_bits;
	case PR_SET_SECUREBITS:
		return set_secure_bits(identity, value);
	case PR_CAP_AMBIENT:
		return control_ambient(identity, arguments);
	case PR_GET_NO_NEW_PRIVS:
		return value || rest ? -EINVAL : identity->no_new_privileges;
	case PR_SET_NO_NEW_PRIVS:
		identity->no_new_privileges = true;
		return value != 1 || rest ? -EINVAL : 0;
	default:
		return -EINVAL;
	}
}

/* Returns whether an id has changed. */
static bool apply_set_id_bits(struct identity *identity, const struct attributes *program)
{
	struct ids *user = &identity->ids[USER_IDS], *group = &identity->ids[GROUP_IDS];
	id_t old_user = user->effective, old_group = group->effective;

	if (program->mode & S_ISUID)
		user->effective = program->uid;
	if ((program->mode & (S_ISGID | S_IXGRP)) == (S_ISGID | S_IXGRP))
		group->effective = program->gid;
	return user->effective != old_user || group->effective != old_group;
}

bool privileges_exec(struct identity *identity, const struct attributes *program)
{
	struct ids *user = &identity->ids[USER_IDS], *group = &identity->ids[GROUP_IDS];
	bool changed = !identity->no_new_privileges && apply_set_id_bits(identity, program);
	bool as_root = !(identity->secure_bits & SECBIT_NOROOT) && (!user->real || !user->effective);
	uint64_t granted = as_root ? identity->bounding | identity->inheritable : 0;

	if (identity->no_new_privileges)
		granted &= identity->permitted;
	if (changed)
		identity->ambient = 0;
	identity->permitted = granted | identity->ambient;
	identity->effective = as_root && !user->effective ? identity->permitted : identity->ambient;
	identity->secure_bits &= ~SECBIT_KEEP_CAPS;
	user->saved = user->files = user->effective;
	group->saved = group->files = group->effective;
	return changed || user->effective != user->real || group->effective != group->real;
}

void privileges_use_real_ids(struct identity *identity)
{
	for (int kind = 0; kind < ID_KINDS; kind++)
		identity->ids[kind].files = identity->ids[kind].real;
	if (!(identity->secure_bits & SECBIT_NO_SETUID_FIXUP))
		identity->effective = identity->ids[USER_IDS].real ? 0 : identity->permitted;
}

bool privileges_allow_signal(const struct identity *sender, const struct identity *target)
{
	const struct ids *from = &sender->ids[USER_IDS], *to = &target->ids[USER_IDS];

	return identity_can(sender, CAP_KILL) || from->real == to->real || from->real == to->saved ||
	       from->effective == to->real || from->effective == to->saved;
}
