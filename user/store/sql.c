#include "store/sql.h"

#include "error.h"

#include <math.h>

static const char *remedy(int code)
{
    switch (code) {
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
        return "Another program holds its lock: try again when that has finished";
    case SQLITE_FULL:
    case SQLITE_IOERR:
        return "Check the disk, and free some space on it";
    case SQLITE_CORRUPT:
        return "Move it aside, and save what is left with the sqlite3 shell's .recover";
    case SQLITE_NOTADB:
    case SQLITE_ERROR:
        return "Name a store that taskmeter made";
    default:
        return "Check your rights to it, its folder, and its -wal and -shm files";
    }
}

bool sql_fail(sqlite3 *db, GError **error)
{
    const char *path = sqlite3_db_filename(db, "main");
    if (!path || !*path)
        return fail(error, "cannot use a temporary file: %s. Set TMPDIR to a folder with room.",
                    sqlite3_errmsg(db));
    return fail(error, "cannot use the store %s: %s. %s.", path, sqlite3_errmsg(db),
                remedy(sqlite3_errcode(db)));
}

char *sql_path(const char *path)
{
    return g_strconcat(g_path_is_absolute(path) ? "" : "./", path, NULL);
}

int sql_connect(const char *name, int flags, sqlite3 **db)
{
    /* Counting SQLite's memory takes a lock at each allocation. */
    static bool configured;
    if (!configured)
        sqlite3_config(SQLITE_CONFIG_MEMSTATUS, false);
    configured = true;
    return sqlite3_open_v2(name, db, flags | SQLITE_OPEN_NOMUTEX, NULL);
}

sqlite3 *sql_open(const char *name, int flags, GError **error)
{
    g_autoptr(sqlite3) db = NULL;
    if (sql_connect(name, flags, &db) == SQLITE_OK)
        return g_steal_pointer(&db);
    fail(error, "cannot open the store %s: %s. Check the path and your rights to it.", name,
         g_strerror(sqlite3_system_errno(db)));
    return NULL;
}

sqlite3 *sql_open_scratch(GError **error)
{
    g_autoptr(sqlite3) db = sql_open("", SQLITE_OPEN_READWRITE, error);
    if (!db || !sql_run(db, error,
                        "PRAGMA cache_size = -4096; PRAGMA journal_mode = OFF;"
                        "PRAGMA secure_delete = OFF; BEGIN"))
        return NULL;
    return g_steal_pointer(&db);
}

#define FORMAT_INTO(text, format)                                \
    va_list arguments;                                           \
    va_start(arguments, format);                                 \
    g_autofree char *text = g_strdup_vprintf(format, arguments); \
    va_end(arguments)

bool sql_run(sqlite3 *db, GError **error, const char *format, ...)
{
    FORMAT_INTO(text, format);
    return sqlite3_exec(db, text, NULL, NULL, NULL) == SQLITE_OK || sql_fail(db, error);
}

sqlite3_stmt *sql_prepare(sqlite3 *db, GError **error, const char *format, ...)
{
    FORMAT_INTO(text, format);
    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v2(db, text, -1, &statement, NULL) != SQLITE_OK)
        sql_fail(db, error);
    return statement;
}

static int64_t integer_of(sqlite3_value *value)
{
    return sqlite3_value_type(value) == SQLITE_NULL ? UNKNOWN : sqlite3_value_int64(value);
}

bool sql_integer(sqlite3 *db, int64_t *value, GError **error, const char *format, ...)
{
    FORMAT_INTO(text, format);
    g_autoptr(sqlite3_stmt) query = sql_prepare(db, error, "%s", text);
    if (!query)
        return false;
    int status = sqlite3_step(query);
    *value = status == SQLITE_ROW ? integer_of(sqlite3_column_value(query, 0)) : UNKNOWN;
    return status == SQLITE_ROW || status == SQLITE_DONE || sql_fail(db, error);
}

bool sql_step(sqlite3_stmt *statement, GError **error)
{
    bool ok =
        sqlite3_step(statement) == SQLITE_DONE || sql_fail(sqlite3_db_handle(statement), error);
    sqlite3_reset(statement);
    return ok;
}

bool sql_finish(sqlite3 *db, bool ok, GError **error)
{
    if (ok && sql_run(db, error, "COMMIT"))
        return true;
    /* This fails harmlessly if the fault has rolled the transaction back already. */
    sql_run(db, NULL, "ROLLBACK");
    return false;
}

char *sql_list(const char *pattern, const struct field *fields, size_t count)
{
    GString *list = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        g_autoptr(GString) item = g_string_new(pattern);
        g_string_replace(item, "@", fields[i].name, 0);
        g_string_append_printf(list, "%s%s", i ? ", " : "", item->str);
    }
    return g_string_free(list, FALSE);
}

void sql_bind_row(sqlite3_stmt *statement, const struct field *fields, size_t count,
                  const void *row)
{
    for (size_t i = 0; i < count; i++) {
        const struct field *field = &fields[i];
        /* SQLite binds a NULL string and NAN as null. */
        if (field_is_text(field))
            sqlite3_bind_text(statement, i + 1, FIELD_VALUE(char *, field, row), -1, SQLITE_STATIC);
        else if (field->type == FIELD_REAL)
            sqlite3_bind_double(statement, i + 1, FIELD_VALUE(double, field, row));
        else if (known(FIELD_VALUE(int64_t, field, row)))
            sqlite3_bind_int64(statement, i + 1, FIELD_VALUE(int64_t, field, row));
        else
            sqlite3_bind_null(statement, i + 1);
    }
}

void sql_read_row(sqlite3_stmt *statement, const struct field *fields, size_t count, void *row)
{
    for (size_t i = 0; i < count; i++) {
        const struct field *field = &fields[i];
        sqlite3_value *value = sqlite3_column_value(statement, i);
        if (field_is_text(field))
            FIELD_VALUE(const unsigned char *, field, row) = sqlite3_value_text(value);
        else if (field->type == FIELD_REAL)
            FIELD_VALUE(double, field, row) =
                sqlite3_value_type(value) == SQLITE_NULL ? NAN : sqlite3_value_double(value);
        else
            FIELD_VALUE(int64_t, field, row) = integer_of(value);
    }
}

bool sql_visit(sqlite3_stmt *query, const struct field *fields, size_t count, void *row,
               row_visitor *visit, void *context, GError **error)
{
    int status;
    while ((status = sqlite3_step(query)) == SQLITE_ROW) {
        sql_read_row(query, fields, count, row);
        visit(row, context);
    }
    return status == SQLITE_DONE || sql_fail(sqlite3_db_handle(query), error);
}
