#include "store/merge.h"

/* What `run` and `report` print has no stored_time. A later version has seen more of the tree. */
#define IS_LATER                                              \
    "coalesce(nullif(excluded.stored_time - stored_time, 0)," \
    " nullif(excluded.wall_ns - wall_ns, 0), partial - excluded.partial) > 0"

struct merge {
    const GArray *fields;
    sqlite3_stmt *insert;
    GError *error;
};

/* The scan's fields, with those that tell versions apart and that its filter reads. */
static GArray *merged_fields(const struct scan *scan)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (unsigned i = 0; i < scan->fields->len; i++)
        g_strv_builder_add(builder, g_array_index(scan->fields, struct field, i).name);
    g_strv_builder_add_many(builder, "host", "boot_id", "root_start_ns", "root_pid", "wall_ns",
                            "partial", "user", "queue", "start_time", NULL);
    if (scan->filter->job)
        g_strv_builder_add_many(builder, "job_id", "application_id", "job_key", NULL);
    if (scan->filter->id)
        g_strv_builder_add_many(builder, "id", "attempt_id", "container_id", NULL);
    g_auto(GStrv) names = g_strv_builder_end(builder);
    return stored_fields((const char *const *)names);
}

static sqlite3_stmt *prepare_table(sqlite3 *db, const GArray *fields, GError **error)
{
    g_autofree char *columns = sql_list("@", FIELDS_OF(fields));
    g_autofree char *values = sql_list("?", FIELDS_OF(fields));
    g_autofree char *changes = sql_list("@ = excluded.@", FIELDS_OF(fields));
    if (!sql_run(db, error, "CREATE TABLE records (%s, UNIQUE (" RECORD_KEY "))", columns))
        return NULL;
    return sql_prepare(db, error,
                       "INSERT INTO records VALUES (%s) ON CONFLICT (" RECORD_KEY
                       ") DO UPDATE SET %s WHERE " IS_LATER,
                       values, changes);
}

static void merge_record(const void *stored, void *context)
{
    struct merge *merge = context;
    if (merge->error)
        return;
    sql_bind_row(merge->insert, FIELDS_OF(merge->fields), stored);
    sql_step(merge->insert, &merge->error);
}

static void add_to_sieve(const void *row, void *sieve)
{
    sieve_add(sieve, ((const struct record *)row)->root_start_ns);
}

/* Finds the keys that have a version of the job or task that is asked for. */
static bool fill_sieve(struct sieve *sieve, const GPtrArray *paths, const struct sources *sources,
                       const struct store_filter *filter, GError **error)
{
    g_autoptr(GArray) fields = stored_fields((const char *[]){"root_start_ns", NULL});
    struct scan scan = {filter, NULL, fields, add_to_sieve, sieve};
    for (unsigned i = 0; i < sources->exports->len; i++)
        if (!lines_search(sources->exports->pdata[i], filter->id ?: filter->job, sieve, error))
            return false;
    return databases_scan(paths, &scan, error);
}

bool merge_scan(const GPtrArray *paths, const struct sources *sources, const struct scan *scan,
                GError **error)
{
    /* The filter comes last, or it could select a version that a later one has replaced. */
    bool narrow = scan->filter->job || scan->filter->id;
    g_autofree struct sieve *sieve = narrow ? g_new0(struct sieve, 1) : NULL;
    if (sieve && !fill_sieve(sieve, paths, sources, scan->filter, error))
        return false;

    g_autoptr(GArray) fields = merged_fields(scan);
    g_autoptr(sqlite3) db = sql_open_scratch(error);
    g_autoptr(sqlite3_stmt) insert = db ? prepare_table(db, fields, error) : NULL;
    struct merge merge = {fields, insert, NULL};
    struct scan filling = {NULL, sieve, fields, merge_record, &merge};
    bool ok = insert && databases_scan(paths, &filling, error);
    for (unsigned i = 0; ok && i < sources->exports->len; i++)
        ok = lines_scan(sources->exports->pdata[i], &filling, error);
    if (merge.error)
        g_propagate_error(ok ? error : NULL, merge.error);
    return ok && !merge.error && database_scan(db, scan, error);
}
