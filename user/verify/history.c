#include "verify/history.h"

#include "cmd/commands.h"
#include "error.h"
#include "store/store.h"
#include "verify/attempt_rows.h"
#include "verify/job_summary.h"

#include <errno.h>
#include <fts.h>
#include <unistd.h>

/* Files are read until this many attempts are held, and joined in one pass over the stores. */
enum { BATCH_ATTEMPTS = 50000 };
/* Records come in no order. This many are held and sorted before they are printed. */
enum { SORTED_ROWS = 2000 };

struct joined {
    struct history_attempt *attempt;
    struct record *record;
};

struct audit {
    char *const *stores;
    bool has_store, read_any, faulty;
    enum format format;
    struct attempt_rows *rows;
    GPtrArray *summaries;

    /* Of the batch. */
    struct history *history;
    GHashTable *summary_of_job, *attempts_in_container;
    GArray *joined;
};

static void list_attempt(struct audit *audit, const struct history_attempt *attempt,
                         const struct record *record)
{
    struct verdicts verdicts;
    judge_attempt(attempt, record, &verdicts);
    if (!audit->rows)
        audit->rows = attempt_rows_open(audit->format);
    attempt_rows_add(audit->rows, attempt, record, &verdicts);
    job_summary_add(g_hash_table_lookup(audit->summary_of_job, attempt->job), record, &verdicts);
}

static int by_attempt_id(const void *a, const void *b)
{
    return strcmp(((const struct joined *)a)->attempt->id, ((const struct joined *)b)->attempt->id);
}

static void list_joined(struct audit *audit)
{
    g_array_sort(audit->joined, by_attempt_id);
    for (unsigned i = 0; i < audit->joined->len; i++) {
        struct joined *joined = &g_array_index(audit->joined, struct joined, i);
        list_attempt(audit, joined->attempt, joined->record);
        record_free(joined->record);
    }
    g_array_set_size(audit->joined, 0);
}

static void join(struct audit *audit, struct history_attempt *attempt, const struct record *record)
{
    if (!attempt || attempt->listed)
        return;
    attempt->listed = true;
    struct joined joined = {attempt, record_copy(record)};
    if (g_array_append_val(audit->joined, joined)->len == SORTED_ROWS)
        list_joined(audit);
}

/* The container decides, since a task can put any attempt id on its command line. */
static void join_record(const struct record *record, void *context)
{
    struct audit *audit = context;
    if (record->container_id)
        for (GSList *each = g_hash_table_lookup(audit->attempts_in_container, record->container_id);
             each; each = each->next)
            join(audit, each->data, record);
    if (!record->attempt_id)
        return;
    struct history_attempt *named =
        g_hash_table_lookup(audit->history->attempts_by_id, record->attempt_id);
    if (named && !(named->container_id && record->container_id))
        join(audit, named, record);
}

static bool join_stores(struct audit *audit, GError **error)
{
    const GPtrArray *attempts = audit->history->attempts, *jobs = audit->history->jobs;
    g_autoptr(GHashTable) index = audit->attempts_in_container =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_slist_free);
    for (unsigned i = 0; i < attempts->len; i++) {
        struct history_attempt *attempt = attempts->pdata[i];
        if (!attempt->container_id)
            continue;
        GSList *sharers = g_hash_table_lookup(index, attempt->container_id);
        if (sharers)
            sharers->next = g_slist_prepend(sharers->next, attempt);
        else
            g_hash_table_insert(index, (char *)attempt->container_id,
                                g_slist_prepend(NULL, attempt));
    }
    /* A container that died before its JVM started is known only by its application. */
    const char *only =
        jobs->len == 1 ? strchr(((struct history_job *)*jobs->pdata)->id, '_') : NULL;
    g_autofree char *application = only ? g_strconcat("application", only, NULL) : NULL;
    bool read = store_read(audit->stores, &(struct store_filter){.job = application}, join_record,
                           audit, error);
    list_joined(audit);
    return read;
}

static bool audit_batch(struct audit *audit, GError **error)
{
    const GPtrArray *attempts = audit->history->attempts, *jobs = audit->history->jobs;
    g_autoptr(GHashTable) summaries = audit->summary_of_job = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < jobs->len; i++) {
        struct job_summary *summary = job_summary_new(jobs->pdata[i]);
        g_ptr_array_add(audit->summaries, summary);
        g_hash_table_insert(summaries, jobs->pdata[i], summary);
    }
    if (audit->has_store && attempts->len && !join_stores(audit, error))
        return false;
    for (unsigned i = 0; i < attempts->len; i++)
        if (!((struct history_attempt *)attempts->pdata[i])->listed)
            list_attempt(audit, attempts->pdata[i], NULL);
    history_free(audit->history);
    audit->history = history_new();
    return true;
}

/* One bad file does not hide the others. */
static void report_fault(struct audit *audit, const char *path, const char *fault,
                         const char *remedy)
{
    say("cannot read %s: %s. %s", path, fault, remedy);
    audit->faulty = true;
}

static void read_history(struct audit *audit, const char *path)
{
    g_autoptr(GError) fault = NULL;
    bool cut_off;
    audit->read_any = true;
    FILE *file = fopen(path, "re");
    if (!file) {
        report_fault(audit, path, g_strerror(errno), "Check the path and its permissions.");
        return;
    }
    if (!history_add(audit->history, file, &cut_off, &fault))
        report_fault(audit, path, fault->message, "Give a .jhist file as Hadoop wrote it.");
    else if (cut_off)
        say("%s is cut off: it ends before its job does. What it holds is listed.", path);
    fclose(file);
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool audit_paths(struct audit *audit, char *const *paths, GError **error)
{
    FTS *walk = fts_open(paths, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    if (!walk)
        return fail(error, "cannot read the histories: %s. Check their paths.", g_strerror(errno));
    bool going = true;
    for (const FTSENT *entry; going && (entry = fts_read(walk));) {
        bool named = entry->fts_level == FTS_ROOTLEVEL && entry->fts_info != FTS_D &&
                     entry->fts_info != FTS_DP;
        if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS)
            report_fault(audit, entry->fts_path, g_strerror(entry->fts_errno),
                         "Check the path and its permissions.");
        else if (named || (entry->fts_info == FTS_F && *entry->fts_name != '.' &&
                           g_str_has_suffix(entry->fts_name, ".jhist")))
            read_history(audit, entry->fts_path);
        if (audit->history->attempts->len >= BATCH_ATTEMPTS)
            going = audit_batch(audit, error);
    }
    fts_close(walk);
    if (going && !audit->read_any && !audit->faulty)
        return fail(error,
                    "there is no .jhist file in %s. Copy the histories there first, with "
                    "`hdfs dfs -get`.",
                    *paths);
    return going && audit_batch(audit, error);
}

int verify_history(char *const *paths, char *const *stores, enum format format, GError **error)
{
    g_autoptr(GPtrArray) summaries = g_ptr_array_new_with_free_func(job_summary_free);
    g_autoptr(GArray) joined = g_array_new(false, false, sizeof(struct joined));
    struct audit audit = {
        .stores = stores,
        .has_store = stores || access(STORE_DEFAULT_PATH, F_OK) == 0 || errno != ENOENT,
        .format = format,
        .summaries = summaries,
        .history = history_new(),
        .joined = joined,
    };
    bool finished = audit_paths(&audit, paths, error), differs = false;
    history_free(audit.history);
    g_clear_pointer(&audit.rows, attempt_rows_close);
    if (!finished)
        return EXIT_ERROR;

    fflush(stdout);
    for (unsigned i = 0; i < summaries->len; i++) {
        job_summary_print(summaries->pdata[i], format == FORMAT_TABLE ? stdout : stderr);
        differs |= job_summary_differs(summaries->pdata[i]);
    }
    fflush(stdout);
    if (!audit.has_store && summaries->len)
        say("there is no store at %s. Name the nodes' stores with --store.", STORE_DEFAULT_PATH);
    return audit.faulty ? EXIT_ERROR : differs ? EXIT_DIFFERS : 0;
}
