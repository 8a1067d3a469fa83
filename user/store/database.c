/* Reads one store. */
#include "store/source.h"
#include "store/writer.h"

#include <stdlib.h>
#include <sys/stat.h>

/* -1 if the store has no such file beside it. */
static off_t companion_size(const char *path, const char *ending)
{
    g_autofree char *companion = g_strconcat(path, ending, NULL);
    struct stat status;
    return stat(companion, &status) == 0 ? status.st_size : -1;
}

/* A store that a writer has used here has a log and the log's index beside it. Any other is a
 * copy, which SQLite must be told will not change: it would make them, or fail where it cannot. */
static char *reading_uri(const char *path)
{
    g_autofree char *real = realpath(path, NULL) ?: g_strdup(path);
    off_t log = companion_size(real, "-wal");
    bool is_copy = log < 0 || (log == 0 && companion_size(real, "-shm") < 0);
    g_autofree char *escaped = g_uri_escape_string(real, "/", FALSE);
    return g_strconcat("file:", escaped, is_copy ? "?immutable=1" : "", NULL);
}

/* `empty` tells that the store has no tables yet. */
static sqlite3 *database_open(const char *path, bool *empty, GError **error)
{
    g_autofree char *uri = reading_uri(path);
    g_autoptr(sqlite3) db = sql_open(uri, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, error);
    if (!db)
        return NULL;
    sqlite3_busy_timeout(db, STORE_PATIENCE_MS);
    if (!sql_run(db, error, "PRAGMA cache_size = -512; BEGIN") || !schema_check(db, empty, error))
        return NULL;
    return g_steal_pointer(&db);
}

static char *conditions(const struct store_filter *filter)
{
    return g_strconcat(
        "true", filter->job ? " AND (job_id = ?1 OR application_id = ?1 OR job_key = ?1)" : "",
        filter->id ? " AND (id = ?2 OR container_id = ?2"
                     " OR (attempt_id = ?2 AND attempt_id IS NOT id))"
                   : "",
        filter->user ? " AND user = ?3" : "", filter->queue ? " AND queue = ?4" : "",
        filter->since ? " AND start_time >= ?5" : "", NULL);
}

static void in_sieve(sqlite3_context *call, G_GNUC_UNUSED int count, sqlite3_value **values)
{
    int64_t start =
        sqlite3_value_type(*values) == SQLITE_NULL ? UNKNOWN : sqlite3_value_int64(*values);
    sqlite3_result_int(call, sieve_has(sqlite3_user_data(call), start));
}

bool database_scan(sqlite3 *db, const struct scan *scan, GError **error)
{
    static const struct store_filter everything;
    const struct store_filter *filter = scan->filter ?: &everything;
    const char *sifting = "";
    if (scan->sieve) {
        sqlite3_create_function(db, "in_sieve", 1, SQLITE_UTF8, (void *)scan->sieve, in_sieve, NULL,
                                NULL);
        /* The inner query reads only the index of keys. */
        sifting = " AND rowid IN (SELECT rowid FROM records WHERE in_sieve(root_start_ns))";
    }
    g_autofree char *columns = schema_columns(db, FIELDS_OF(scan->fields));
    g_autofree char *where = conditions(filter);
    g_autoptr(sqlite3_stmt) query =
        sql_prepare(db, error, "SELECT %s FROM records WHERE %s%s", columns, where, sifting);
    if (!query)
        return false;
    /* Binding a parameter that the query lacks does nothing. */
    const char *texts[] = {filter->job, filter->id, filter->user, filter->queue};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        sqlite3_bind_text(query, i + 1, texts[i], -1, SQLITE_STATIC);
    sqlite3_bind_int64(query, G_N_ELEMENTS(texts) + 1, filter->since);

    struct stored_record stored;
    stored_record_init(&stored);
    return sql_visit(query, FIELDS_OF(scan->fields), &stored, scan->visit, scan->context, error);
}

bool databases_scan(const GPtrArray *paths, const struct scan *scan, GError **error)
{
    for (unsigned i = 0; i < paths->len; i++) {
        bool empty;
        g_autoptr(sqlite3) db = database_open(paths->pdata[i], &empty, error);
        if (!db || !(empty || database_scan(db, scan, error)))
            return false;
    }
    return true;
}

static void add_host(const void *row, void *hosts)
{
    g_ptr_array_add(hosts, g_strdup(((const struct record *)row)->host));
}

GPtrArray *database_hosts(const char *path, GError **error)
{
    bool empty;
    g_autoptr(sqlite3) db = database_open(path, &empty, error);
    if (!db)
        return NULL;
    g_autoptr(GPtrArray) hosts = g_ptr_array_new_with_free_func(g_free);
    if (empty)
        return g_steal_pointer(&hosts);
    /* Steps through the index from each host to the next. */
    g_autoptr(sqlite3_stmt) query = sql_prepare(
        db, error,
        "WITH RECURSIVE hosts (name) AS (SELECT min(host) FROM records UNION ALL"
        " SELECT (SELECT min(host) FROM records WHERE host > name) FROM hosts WHERE name NOT NULL)"
        " SELECT name FROM hosts WHERE name NOT NULL");
    struct record record;
    if (!query || !sql_visit(query, record_field("host"), 1, &record, add_host, hosts, error))
        return NULL;
    return g_steal_pointer(&hosts);
}
