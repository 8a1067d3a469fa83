/* SQLite with our errors, and rows that a list of fields describes. */
#pragma once

#include "field.h"

#include <glib.h>
#include <sqlite3.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3, sqlite3_close_v2)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

/* A GArray of struct field as two arguments: the fields and their count. */
#define FIELDS_OF(array) (const struct field *)(array)->data, (array)->len

/* Sets the error from the connection's last failure, and returns false. */
bool sql_fail(sqlite3 *db, GError **error);

/* The path in a form to which SQLite gives no meaning of its own, as it does to ":memory:". */
char *sql_path(const char *path);

/* Returns SQLite's code. `db` must be closed even after a failure. */
int sql_connect(const char *name, int flags, sqlite3 **db);
sqlite3 *sql_open(const char *name, int flags, GError **error);

/* A private database, which moves to a temporary file when it outgrows a small cache. */
sqlite3 *sql_open_scratch(GError **error);

bool sql_run(sqlite3 *db, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);
sqlite3_stmt *sql_prepare(sqlite3 *db, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The first value of a query's first row, or UNKNOWN if that is null or there is no row. */
bool sql_integer(sqlite3 *db, int64_t *value, GError **error, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* Runs a statement that gives no rows, and resets it. */
bool sql_step(sqlite3_stmt *statement, GError **error);

/* Ends the open transaction: commits it if `ok`, else rolls it back. True if it is committed. */
bool sql_finish(sqlite3 *db, bool ok, GError **error);

/* `pattern` once for each field, with its name for every '@', joined by commas. */
char *sql_list(const char *pattern, const struct field *fields, size_t count);

/* Binds the first `count` parameters. The row's text must outlive the statement's next step. */
void sql_bind_row(sqlite3_stmt *statement, const struct field *fields, size_t count,
                  const void *row);

/* Reads the first `count` columns. The text is lent until the statement's next step. */
void sql_read_row(sqlite3_stmt *statement, const struct field *fields, size_t count, void *row);

typedef void row_visitor(const void *row, void *context);

/* Reads each of a query's rows into `row`, and visits it. */
bool sql_visit(sqlite3_stmt *query, const struct field *fields, size_t count, void *row,
               row_visitor *visit, void *context, GError **error);
