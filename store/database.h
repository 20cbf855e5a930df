/* What the files behind store/store.h share. */
#pragma once

#include <sqlite3.h>
#include <stdatomic.h>

#include "store/store.h"

enum {
	STATEMENTS_MAX = 32
};

/* The `counter` file, which every run maps. */
struct shared_counters {
	_Atomic uint64_t changes; /* odd during a commit */
	_Atomic uint64_t writers; /* runs that have written and not closed cleanly */
};

struct store {
	const struct sandbox *sandbox;
	sqlite3 *db; /* NULL while the layer is empty */
	int files;
	int counter_fd; /* carries the writer lock; -1 in a throw-away sandbox */
	struct shared_counters *shared, unshared;
	uint64_t seen;
	_Atomic uint64_t synced;
	bool locked, in_transaction, has_written;
	int64_t next_id, id_limit;
	struct buffer claimed, doomed; /* content ids to remove on rollback, and on commit */
	struct {
		const char *sql;
		sqlite3_stmt *prepared;
	} statements[STATEMENTS_MAX];
};

#define AUTO_RESET __attribute__((cleanup(database_reset)))

/* Gives the statement for `sql`, a string literal, inside the transaction. -ENOENT: there is no database. */
int database_statement(struct store *store, const char *sql, sqlite3_stmt **statement);
void database_reset(sqlite3_stmt **statement);

/* Returns 1 for a row, 0 at the end, or an errno. */
int database_step(struct store *store, sqlite3_stmt *statement);

/* Paths and names are bytes, not text. NULL binds NULL. */
void database_bind_string(sqlite3_stmt *statement, int index, const char *string);

/* schema.c: opens the database if it exists, or makes it. A failure's cause is in `why`. */
int database_connect(struct store *store, bool create, const char **why);
void database_disconnect(struct store *store);
int database_error(sqlite3 *db, int code);

/* content.c */
void content_finish(struct store *store, bool committed);
void content_sweep(struct store *store);
