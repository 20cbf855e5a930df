/*
 * The database of objects. The first failure sticks, and later statements do nothing and find no rows, so
 * an operation runs to its end and rows_commit() tells.
 */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* `path` is NULL for one in memory. The caller keeps other runs out until this returns, as for a transaction.
 */
int rows_open(const char *path);
void rows_close(void);

void rows_begin(void);

/* Returns 0, or -ENOMEM once it has rolled back. */
int rows_commit(void);
bool rows_failed(void);

/* `sql` is a literal, and the integers that follow are its first parameters. */
#define QUERY(sql, ...)                                                                                      \
	rows_query(sql, (const int64_t[]){0, __VA_ARGS__} + 1,                                               \
		   sizeof((const int64_t[]){0, __VA_ARGS__}) / sizeof(int64_t) - 1)
#define EXECUTE(...) ((void)rows_step(QUERY(__VA_ARGS__)))

sqlite3_stmt *rows_query(const char *sql, const int64_t *values, size_t count);

/* Binds the last parameter, and returns the statement. */
sqlite3_stmt *rows_with_bytes(sqlite3_stmt *statement, const void *bytes, size_t size);

/* Returns whether there is a row. */
bool rows_step(sqlite3_stmt *statement);

/* The first column of the first row, or `otherwise` if that is missing or NULL. */
int64_t rows_value(sqlite3_stmt *statement, int64_t otherwise);

/* Copies at most `capacity` bytes of a column, and returns how many it has. */
size_t rows_bytes(sqlite3_stmt *statement, int column, void *to, size_t capacity);

int64_t rows_last_id(void);
