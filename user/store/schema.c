#include "store/schema.h"

#include "error.h"

#include <inttypes.h>

enum { APPLICATION_ID = 0x746d7472 }; /* "tmtr" */

/* Step N takes a store from version N to N + 1. A new field needs no step: its column is added
 * from the field table. A step is for a change that older programs would misread. */
static const char *const migrations[] = {
    "CREATE TABLE records (stored_time INTEGER PRIMARY KEY);"
    "CREATE TABLE state (id INTEGER, last_stored INTEGER, last_exported INTEGER,"
    " dropped_unexported INTEGER);"
    "INSERT INTO state VALUES (random(), 0, 0, 0);"
    "CREATE TABLE exports (folder TEXT PRIMARY KEY, last_exported INTEGER, pending INTEGER);",
};
enum { SCHEMA_VERSION = G_N_ELEMENTS(migrations) };

static const char indexes[] =
    "CREATE UNIQUE INDEX IF NOT EXISTS by_key ON records (" RECORD_KEY ");"
    "CREATE INDEX IF NOT EXISTS by_job ON records (job_id);"
    "CREATE INDEX IF NOT EXISTS by_application ON records (application_id);"
    "CREATE INDEX IF NOT EXISTS by_job_key ON records (job_key);"
    "CREATE INDEX IF NOT EXISTS by_id ON records (id);"
    "CREATE INDEX IF NOT EXISTS by_container ON records (container_id);"
    "CREATE INDEX IF NOT EXISTS by_attempt ON records (attempt_id) WHERE attempt_id IS NOT id;";

GArray *stored_fields(const char *const *names)
{
    static const struct field stored_time =
        FIELD(struct stored_record, stored_time, TIME, "STORED");
    GArray *fields = g_array_new(FALSE, FALSE, sizeof(struct field));
    for (size_t i = 0; i < record_field_count; i++)
        if (!names || g_strv_contains(names, record_fields[i].name))
            g_array_append_val(fields, record_fields[i]);
    return g_array_append_val(fields, stored_time);
}

void stored_record_init(struct stored_record *stored)
{
    g_autoptr(Record) unknown = record_new();
    *stored = (struct stored_record){*unknown, UNKNOWN};
}

static bool has_column(sqlite3 *db, const char *name)
{
    return sqlite3_table_column_metadata(db, "main", "records", name, NULL, NULL, NULL, NULL,
                                         NULL) == SQLITE_OK;
}

static bool read_version(sqlite3 *db, int64_t *version, GError **error)
{
    int64_t application, tables;
    if (!sql_integer(db, &application, error, "PRAGMA application_id") ||
        !sql_integer(db, version, error, "PRAGMA user_version") ||
        !sql_integer(db, &tables, error, "SELECT count(*) FROM sqlite_master"))
        return false;
    const char *path = sqlite3_db_filename(db, "main");
    if (*version < 0 || (application != APPLICATION_ID && (application || *version || tables)))
        return fail(error, "%s is another program's database. Name a store that taskmeter made.",
                    path);
    if (*version > SCHEMA_VERSION)
        return fail(error,
                    "the store %s has schema version %" PRId64
                    ", and this taskmeter knows only up to %d. Upgrade taskmeter.",
                    path, *version, SCHEMA_VERSION);
    return true;
}

bool schema_check(sqlite3 *db, bool *empty, GError **error)
{
    int64_t version = 0;
    bool ok = read_version(db, &version, error);
    *empty = version == 0;
    return ok;
}

static bool migrate(sqlite3 *db, GError **error)
{
    int64_t version;
    if (!read_version(db, &version, error))
        return false;
    for (; version < SCHEMA_VERSION; version++)
        if (!sql_run(db, error, "%s PRAGMA user_version = %" PRId64 "; PRAGMA application_id = %d",
                     migrations[version], version + 1, APPLICATION_ID))
            return false;
    for (size_t i = 0; i < record_field_count; i++) {
        const struct field *field = &record_fields[i];
        if (!has_column(db, field->name) &&
            !sql_run(db, error, "ALTER TABLE records ADD COLUMN %s %s", field->name,
                     field_is_text(field) ? "TEXT" : "INTEGER"))
            return false;
    }
    return sql_run(db, error, "%s", indexes);
}

static bool has_every_column(sqlite3 *db)
{
    for (size_t i = 0; i < record_field_count; i++)
        if (!has_column(db, record_fields[i].name))
            return false;
    return true;
}

bool schema_prepare(sqlite3 *db, GError **error)
{
    int64_t version;
    if (!read_version(db, &version, error))
        return false;
    /* A store that is up to date opens even while it is locked or its disk is full. */
    if (version == SCHEMA_VERSION && has_every_column(db))
        return true;
    return sql_run(
               db, error,
               "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; BEGIN IMMEDIATE") &&
           sql_finish(db, migrate(db, error), error);
}

char *schema_columns(sqlite3 *db, const struct field *fields, size_t count)
{
    GString *list = g_string_new(NULL);
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(list, "%s%s", i ? ", " : "",
                               has_column(db, fields[i].name) ? fields[i].name : "NULL");
    return g_string_free(list, FALSE);
}
