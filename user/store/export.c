/* A batch is a range of stored_time. The store notes the range before any file is written, and a
 * file is named after its store and range and appears whole. So the run after a crash writes the
 * same files again, and no record is left out or written twice. */
#include "store/export.h"

#include "error.h"
#include "output/output.h"
#include "store/source.h"
#include "store/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

enum { BATCH_RECORDS = 100000 };

struct batch {
    const struct export_request *request;
    struct store *store;
    char *folder;     /* the request's, as an absolute path */
    char *folder_sql; /* and as an SQL string */
    int64_t store_id, after, through;
};

/* The file of one day of a batch. */
struct part {
    const struct batch *batch;
    char *day, *folder, *path, *hidden_path;
    FILE *file;
    int64_t records;
    GError *error;
};

static bool cannot_write(const char *path, GError **error)
{
    return fail(error, "cannot write %s: %s. Nothing is lost: put that right, and export again.",
                path, g_strerror(errno));
}

static bool sync_folder(const char *path)
{
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* EINVAL is from a file system that has nothing to do for a folder. */
    bool ok = folder >= 0 && (fsync(folder) == 0 || errno == EINVAL);
    if (folder >= 0)
        close(folder);
    return ok;
}

static void part_start(struct part *part, const char *day)
{
    const struct batch *batch = part->batch;
    g_autofree char *name = g_strdup_printf("%016" PRIx64 "-%" PRId64 "-%" PRId64 ".jsonl",
                                            batch->store_id, batch->after, batch->through);
    part->day = g_strdup(day);
    part->folder = g_strdup_printf("%s/date=%s", batch->folder, day);
    part->path = g_strdup_printf("%s/%s", part->folder, name);
    part->hidden_path = g_strdup_printf("%s/.%s.tmp", part->folder, name);
    unlink(part->hidden_path);
    int file = private_folder_make(part->folder) ? private_file_make(part->hidden_path) : -1;
    part->file = file < 0 ? NULL : fdopen(file, "w");
    if (!part->file)
        cannot_write(part->path, &part->error);
}

static void part_publish(struct part *part)
{
    const struct export_request *request = part->batch->request;
    if (fflush(part->file) == 0 && fsync(fileno(part->file)) == 0 &&
        rename(part->hidden_path, part->path) == 0 && sync_folder(part->folder) &&
        sync_folder(part->batch->folder))
        request->written(&(struct exported_file){part->path, part->records}, request->context);
    else
        cannot_write(part->path, &part->error);
}

static void part_end(struct part *part)
{
    if (part->file) {
        if (!part->error)
            part_publish(part);
        fclose(part->file);
        if (part->error)
            unlink(part->hidden_path);
    }
    g_free(part->day);
    g_free(part->folder);
    g_free(part->path);
    g_free(part->hidden_path);
    *part = (struct part){.batch = part->batch, .error = part->error};
}

/* By its start, so that every version of a record has the same day. */
#define DAY_IN_SQL "date(coalesce(start_time, stored_time) / 1000000000, 'unixepoch')"

static bool write_batch(const struct batch *batch, GError **error)
{
    const GArray *fields = batch->store->fields;
    g_autofree char *columns = sql_list("@", FIELDS_OF(fields));
    g_autoptr(sqlite3_stmt) query =
        sql_prepare(batch->store->db, error,
                    "SELECT %s, " DAY_IN_SQL " AS day FROM records WHERE stored_time > %" PRId64
                    " AND stored_time <= %" PRId64 " ORDER BY day, stored_time",
                    columns, batch->after, batch->through);
    if (!query)
        return false;
    struct part part = {.batch = batch};
    int status = SQLITE_DONE;
    while (!part.error && (status = sqlite3_step(query)) == SQLITE_ROW) {
        const char *day = (const char *)sqlite3_column_text(query, fields->len);
        if (g_strcmp0(day, part.day) != 0)
            part_end(&part);
        if (!part.file && !part.error)
            part_start(&part, day);
        struct stored_record stored;
        sql_read_row(query, FIELDS_OF(fields), &stored);
        g_autofree char *line = output_json(FIELDS_OF(fields), &stored);
        if (!part.error && fprintf(part.file, "%s\n", line) < 0)
            cannot_write(part.path, &part.error);
        part.records++;
    }
    if (!part.error && status != SQLITE_DONE)
        sql_fail(batch->store->db, &part.error);
    part_end(&part);
    if (!part.error)
        return true;
    g_propagate_error(error, part.error);
    return false;
}

/* Takes up the batch that a crash left, or else starts one. `through` is UNKNOWN if none is due. */
static bool claim_batch(struct batch *batch, int64_t newest, GError **error)
{
    sqlite3 *db = batch->store->db;
    return sql_run(
               db, error,
               "UPDATE exports SET pending = (SELECT max(stored_time) FROM (SELECT stored_time"
               " FROM records WHERE stored_time > exports.last_exported AND stored_time <= %" PRId64
               " ORDER BY stored_time LIMIT %d)) WHERE folder = %s AND pending IS NULL",
               newest, BATCH_RECORDS, batch->folder_sql) &&
           sql_integer(db, &batch->after, error,
                       "SELECT last_exported FROM exports WHERE folder = %s", batch->folder_sql) &&
           sql_integer(db, &batch->through, error, "SELECT pending FROM exports WHERE folder = %s",
                       batch->folder_sql);
}

static bool settle_batch(const struct batch *batch, GError **error)
{
    sqlite3 *db = batch->store->db;
    return sql_run(db, error, "BEGIN IMMEDIATE") &&
           sql_finish(db,
                      sql_run(db, error,
                              "UPDATE exports SET last_exported = pending, pending = NULL"
                              " WHERE folder = %s;"
                              "UPDATE state SET last_exported = max(last_exported, %" PRId64 ")",
                              batch->folder_sql, batch->through),
                      error);
}

static bool export_batches(struct batch *batch, GError **error)
{
    sqlite3 *db = batch->store->db;
    int64_t newest;
    if (!sql_integer(db, &batch->store_id, error, "SELECT id FROM state") ||
        !sql_integer(db, &newest, error, "SELECT last_stored FROM state") ||
        !sql_run(db, error, "INSERT OR %s INTO exports VALUES (%s, 0, NULL)",
                 batch->request->again ? "REPLACE" : "IGNORE", batch->folder_sql))
        return false;
    while (claim_batch(batch, newest, error)) {
        if (!known(batch->through))
            return true;
        if (!write_batch(batch, error) || !settle_batch(batch, error))
            return false;
    }
    return false;
}

/* Exports of one store take turns. Returns the descriptor that holds the lock, or -1. */
static int lock_exports(const char *store_path, GError **error)
{
    g_autofree char *path = g_strconcat(store_path, "-export", NULL);
    int lock = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (lock >= 0 && flock(lock, LOCK_EX) == 0)
        return lock;
    fail(error, "cannot lock %s: %s. Export as the store's owner: the store notes what is sent.",
         path, g_strerror(errno));
    if (lock >= 0)
        close(lock);
    return -1;
}

static bool export_one(const char *path, const struct export_request *request, GError **error)
{
    int lock = lock_exports(path, error);
    if (lock < 0)
        return false;
    g_autoptr(Store) store = store_open(path, error);
    g_autofree char *folder = g_canonicalize_filename(request->folder, NULL);
    struct batch batch = {.request = request,
                          .store = store,
                          .folder = folder,
                          .folder_sql = sqlite3_mprintf("%Q", folder)};
    bool ok = store && export_batches(&batch, error);
    sqlite3_free(batch.folder_sql);
    close(lock);
    return ok;
}

bool store_export(char *const *paths, const struct export_request *request, GError **error)
{
    g_auto(Sources) sources = {0};
    if (!sources_find(paths, &sources, error))
        return false;
    if (sources.stores->len == 0)
        return fail(error, "there is no store to export. Name the agent's with --store.");
    if (!private_folder_make(request->folder))
        return cannot_write(request->folder, error);
    for (unsigned i = 0; i < sources.stores->len; i++)
        if (!export_one(sources.stores->pdata[i], request, error))
            return false;
    return true;
}
