/* Reads many sources, and gives each record once.
 *
 * A record's key starts with its host, so a store that shares no host with another source is
 * streamed as it is. That is the usual fleet. All else passes through a table on disk that keeps
 * the latest version of each key, so memory does not grow with the records. */
#include "store/source.h"

struct reader {
    const struct store_filter *filter;
    store_visitor *visit;
    void *context;
    GArray *wanted_fields, *merged_fields;
    GHashTable *host_sources; /* host -> how many sources have it; all exports count as one */
    sqlite3 *merged;
    sqlite3_stmt *merge;
    GError *merge_error;
};

/* What `run` and `report` print has no stored_time. A later version has seen more of the tree. */
#define IS_LATER                                              \
    "coalesce(nullif(excluded.stored_time - stored_time, 0)," \
    " nullif(excluded.wall_ns - wall_ns, 0), partial - excluded.partial) > 0"

static GArray *merged_fields(const char *const *wanted)
{
    if (!wanted)
        return stored_fields(NULL);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)wanted);
    g_strv_builder_add_many(builder, "host", "boot_id", "root_start_ns", "root_pid", "wall_ns",
                            "partial", NULL);
    g_auto(GStrv) names = g_strv_builder_end(builder);
    return stored_fields((const char *const *)names);
}

static bool start_merging(struct reader *reader, GError **error)
{
    if (reader->merge)
        return true;
    g_autofree char *columns = sql_list("@", FIELDS_OF(reader->merged_fields));
    g_autofree char *values = sql_list("?", FIELDS_OF(reader->merged_fields));
    g_autofree char *changes = sql_list("@ = excluded.@", FIELDS_OF(reader->merged_fields));
    reader->merged = sql_open_scratch(error);
    if (!reader->merged || !sql_run(reader->merged, error,
                                    "CREATE TABLE records (%s, UNIQUE (" RECORD_KEY "))", columns))
        return false;
    reader->merge = sql_prepare(reader->merged, error,
                                "INSERT INTO records VALUES (%s) ON CONFLICT (" RECORD_KEY
                                ") DO UPDATE SET %s WHERE " IS_LATER,
                                values, changes);
    return reader->merge;
}

static void merge_record(const void *stored, void *context)
{
    struct reader *reader = context;
    if (reader->merge_error)
        return;
    sql_bind_row(reader->merge, FIELDS_OF(reader->merged_fields), stored);
    sql_step(reader->merge, &reader->merge_error);
}

static void give_record(const void *stored, void *context)
{
    const struct reader *reader = context;
    reader->visit(stored, reader->context);
}

static unsigned sources_of(const struct reader *reader, const char *host)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(reader->host_sources, host));
}

static void count_source(struct reader *reader, const char *host)
{
    g_hash_table_insert(reader->host_sources, g_strdup(host),
                        GUINT_TO_POINTER(sources_of(reader, host) + 1));
}

static void merge_exported_record(const void *stored, void *context)
{
    const struct record *record = stored;
    if (record->host && !sources_of(context, record->host))
        count_source(context, record->host);
    merge_record(stored, context);
}

static bool merge_exports(struct reader *reader, const GPtrArray *paths, GError **error)
{
    struct scan scan = {reader->filter, reader->merged_fields, merge_exported_record, reader};
    for (unsigned i = 0; i < paths->len; i++)
        if (!start_merging(reader, error) || !lines_scan(paths->pdata[i], &scan, error))
            return false;
    return true;
}

static bool count_hosts(struct reader *reader, const char *path, GError **error)
{
    bool empty;
    g_autoptr(sqlite3) db = database_open(path, &empty, error);
    g_autoptr(GPtrArray) hosts = g_ptr_array_new_with_free_func(g_free);
    if (!db || !(empty || database_hosts(db, hosts, error)))
        return false;
    for (unsigned i = 0; i < hosts->len; i++)
        count_source(reader, hosts->pdata[i]);
    return true;
}

static bool read_store(struct reader *reader, const char *path, GError **error)
{
    bool empty, shared = false;
    g_autoptr(sqlite3) db = database_open(path, &empty, error);
    if (!db || empty)
        return db;
    g_autoptr(GPtrArray) hosts = g_ptr_array_new_with_free_func(g_free);
    if (!database_hosts(db, hosts, error))
        return false;
    for (unsigned i = 0; i < hosts->len; i++)
        shared |= sources_of(reader, hosts->pdata[i]) > 1;
    struct scan streamed = {reader->filter, reader->wanted_fields, give_record, reader};
    struct scan merged = {reader->filter, reader->merged_fields, merge_record, reader};
    return shared ? start_merging(reader, error) && database_scan(db, &merged, error)
                  : database_scan(db, &streamed, error);
}

static bool read_sources(struct reader *reader, const struct sources *sources, GError **error)
{
    if (!merge_exports(reader, sources->exports, error))
        return false;
    for (unsigned i = 0; i < sources->stores->len; i++)
        if (!count_hosts(reader, sources->stores->pdata[i], error))
            return false;
    for (unsigned i = 0; i < sources->stores->len; i++)
        if (!read_store(reader, sources->stores->pdata[i], error))
            return false;
    if (reader->merge_error) {
        g_propagate_error(error, g_steal_pointer(&reader->merge_error));
        return false;
    }
    struct scan scan = {&(struct store_filter){0}, reader->wanted_fields, give_record, reader};
    return !reader->merged || database_scan(reader->merged, &scan, error);
}

bool store_read(char *const *paths, const struct store_filter *filter, store_visitor *visit,
                void *context, GError **error)
{
    static const struct store_filter everything;
    filter = filter ? filter : &everything;
    g_auto(Sources) sources = {0};
    if (!sources_find(paths, &sources, error))
        return false;
    struct reader reader = {
        .filter = filter,
        .visit = visit,
        .context = context,
        .wanted_fields = stored_fields(filter->fields),
        .merged_fields = merged_fields(filter->fields),
        .host_sources = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    bool ok = read_sources(&reader, &sources, error);
    g_clear_error(&reader.merge_error);
    sqlite3_finalize(reader.merge);
    sqlite3_close(reader.merged);
    g_hash_table_unref(reader.host_sources);
    g_array_unref(reader.merged_fields);
    g_array_unref(reader.wanted_fields);
    return ok;
}

static void keep_copy(const struct record *record, void *records)
{
    g_ptr_array_add(records, record_copy(record));
}

static int by_start(const void *a, const void *b)
{
    const struct record *first = *(struct record *const *)a, *second = *(struct record *const *)b;
    if (first->start_time != second->start_time)
        return first->start_time < second->start_time ? -1 : 1;
    return g_strcmp0(first->id, second->id);
}

GPtrArray *store_load(char *const *paths, const struct store_filter *filter, GError **error)
{
    g_autoptr(GPtrArray) records = g_ptr_array_new_with_free_func((GDestroyNotify)record_free);
    if (!store_read(paths, filter, keep_copy, records, error))
        return NULL;
    g_ptr_array_sort(records, by_start);
    return g_steal_pointer(&records);
}
