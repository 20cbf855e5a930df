/*
 * Getting out of a shortage takes some of what is short: deleting a file writes to the store, and finding out
 * what guests have closed needs memory and a descriptor. So a little of each is set aside.
 */
#pragma once

void shortage_start(void);
void shortage_stop(void);

/* With the vfs lock held. */
void shortage_reserve_disk(void);
void shortage_release_disk(void);

/* Takes the result of any call. If that failed for lack of something, relief is due. */
void shortage_note(long result);

/* Before a call, with no lock held: if relief is due, frees what guests no longer use. */
void shortage_relieve(void);
