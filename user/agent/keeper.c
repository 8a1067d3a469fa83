#include "agent/keeper.h"

#include "agent/earlier.h"
#include "error.h"

enum {
    /* Tasks that end together share one commit. A few wait longer while others still run. */
    GATHER_MS = 100,
    LONG_GATHER_MS = 5000,
    FEW_TASKS = 16,
    RETRY_MS = 1000,
    LOCK_WAIT_MS = 1000,
    LAST_LOCK_WAIT_MS = 10000,
    PRUNE_EVERY_RECORDS = 1000,
    PRUNE_EVERY_SECONDS = 3600,
};

/* While the writer runs, it alone touches this and the store. */
struct batch {
    GPtrArray *tasks, *records;
    GHashTable *adopted, *live_roots;
    int wait_ms;
    bool prunes;
    bool stored;
    GError *error;
};

struct keeper {
    char *path;
    struct store *store;
    struct store_bounds bounds;
    struct storage_health health;
    GPtrArray *waiting; /* of struct task */
    struct batch batch;
    GThread *writer;
    guint timer, prune_timer;
    int64_t stored_at_last_prune;
    bool prune_due, failing, gathers_long;
};

static void write_batch(struct keeper *keeper)
{
    struct batch *batch = &keeper->batch;
    struct record **records = (struct record **)batch->records->pdata;
    for (guint i = 0; i < batch->records->len && !batch->error; i++)
        if (g_hash_table_contains(batch->adopted, records[i]))
            earlier_merge(records[i], keeper->path, batch->live_roots, &batch->error);
    /* Pruning comes first, since it may be what makes room. */
    g_autoptr(GError) prune_error = NULL;
    if (batch->prunes)
        store_prune(keeper->store, &keeper->bounds, &prune_error);
    batch->stored = !batch->error && store_put(keeper->store, records, batch->records->len,
                                               batch->wait_ms, &batch->error);
    if (!batch->error)
        batch->error = g_steal_pointer(&prune_error);
}

static void note_root(struct task *task, void *roots)
{
    g_hash_table_add(roots, earlier_root_name(task->record));
}

static void begin_batch(struct keeper *keeper, int wait_ms)
{
    struct batch *batch = &keeper->batch;
    *batch = (struct batch){
        .tasks = keeper->waiting,
        .records = g_ptr_array_new_with_free_func((GDestroyNotify)record_free),
        .adopted = g_hash_table_new(NULL, NULL),
        .live_roots = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .wait_ms = wait_ms,
        .prunes = keeper->prune_due || keeper->failing ||
                  keeper->health.stored - keeper->stored_at_last_prune >= PRUNE_EVERY_RECORDS,
    };
    keeper->waiting = g_ptr_array_new();
    for (guint i = 0; i < batch->tasks->len; i++) {
        struct task *task = batch->tasks->pdata[i];
        struct record *record = record_copy(task->record);
        g_ptr_array_add(batch->records, record);
        if (task->adopted && g_hash_table_size(batch->adopted) == 0)
            tracker_each(task->tracker, note_root, batch->live_roots);
        if (task->adopted)
            g_hash_table_add(batch->adopted, record);
    }
    if (batch->prunes) {
        keeper->prune_due = false;
        keeper->stored_at_last_prune = keeper->health.stored;
    }
}

/* Returns whether the records were stored. */
static bool end_batch(struct keeper *keeper)
{
    struct batch *batch = &keeper->batch;
    struct storage_health *health = &keeper->health;
    if (batch->stored) {
        health->stored += batch->tasks->len;
        for (guint i = 0; i < batch->tasks->len; i++) {
            struct task *task = batch->tasks->pdata[i];
            tracker_release(task->tracker, task);
        }
    } else {
        g_ptr_array_extend(keeper->waiting, batch->tasks, NULL, NULL);
    }
    health->waiting = keeper->waiting->len;
    health->failures += batch->error != NULL;
    health->dropped_unexported = store_dropped_unexported(keeper->store);

    if (batch->error && !keeper->failing)
        say("%s%s", batch->error->message, batch->stored ? "" : " Records wait until then.");
    else if (!batch->error && keeper->failing)
        say("the store can be written again.");
    keeper->failing = batch->error != NULL;

    g_clear_error(&batch->error);
    g_ptr_array_unref(batch->tasks);
    g_ptr_array_unref(batch->records);
    g_hash_table_unref(batch->adopted);
    g_hash_table_unref(batch->live_roots);
    return batch->stored;
}

static void schedule(struct keeper *keeper);

static void join_writer(struct keeper *keeper)
{
    if (!keeper->writer)
        return;
    g_thread_join(g_steal_pointer(&keeper->writer));
    g_idle_remove_by_data(keeper);
    end_batch(keeper);
}

static gboolean on_written(gpointer keeper)
{
    join_writer(keeper);
    schedule(keeper);
    return G_SOURCE_REMOVE;
}

static gpointer run_writer(gpointer keeper)
{
    write_batch(keeper);
    g_idle_add_full(G_PRIORITY_DEFAULT, on_written, keeper, NULL);
    return NULL;
}

static gboolean on_timer(gpointer context)
{
    struct keeper *keeper = context;
    keeper->timer = 0;
    begin_batch(keeper, LOCK_WAIT_MS);
    keeper->writer = g_thread_new("store", run_writer, keeper);
    return G_SOURCE_REMOVE;
}

static bool expects_company(const struct keeper *keeper)
{
    unsigned waiting = keeper->waiting->len;
    const struct task *first = waiting > 0 ? keeper->waiting->pdata[0] : NULL;
    return first && waiting < FEW_TASKS && waiting < tracker_count(first->tracker);
}

static void schedule(struct keeper *keeper)
{
    if (keeper->gathers_long && !expects_company(keeper))
        g_clear_handle_id(&keeper->timer, g_source_remove);
    if (keeper->timer || keeper->writer || (keeper->waiting->len == 0 && !keeper->prune_due))
        return;
    keeper->gathers_long = !keeper->failing && expects_company(keeper);
    unsigned gather_ms = keeper->gathers_long ? LONG_GATHER_MS : GATHER_MS;
    keeper->timer = g_timeout_add(keeper->failing ? RETRY_MS : gather_ms, on_timer, keeper);
}

static gboolean on_prune_timer(gpointer context)
{
    struct keeper *keeper = context;
    keeper->prune_due = true;
    schedule(keeper);
    return G_SOURCE_CONTINUE;
}

struct keeper *keeper_new(const char *store_path, const struct store_bounds *bounds, GError **error)
{
    struct store *store = store_open(store_path, error);
    if (!store)
        return NULL;
    struct keeper *keeper = g_new(struct keeper, 1);
    *keeper = (struct keeper){
        .path = g_strdup(store_path),
        .store = store,
        .bounds = *bounds,
        .health.dropped_unexported = store_dropped_unexported(store),
        .waiting = g_ptr_array_new(),
        .prune_timer = g_timeout_add_seconds(PRUNE_EVERY_SECONDS, on_prune_timer, keeper),
    };
    on_prune_timer(keeper);
    return keeper;
}

void keeper_free(struct keeper *keeper)
{
    join_writer(keeper);
    g_clear_handle_id(&keeper->timer, g_source_remove);
    g_source_remove(keeper->prune_timer);
    g_ptr_array_unref(keeper->waiting);
    store_close(keeper->store);
    g_free(keeper->path);
    g_free(keeper);
}

void keeper_add(struct keeper *keeper, struct task *task)
{
    g_ptr_array_add(keeper->waiting, task);
    keeper->health.waiting++;
    schedule(keeper);
}

bool keeper_flush(struct keeper *keeper, GError **error)
{
    join_writer(keeper);
    if (keeper->waiting->len == 0)
        return true;
    begin_batch(keeper, LAST_LOCK_WAIT_MS);
    keeper->batch.prunes = false;
    write_batch(keeper);
    return end_batch(keeper) ||
           fail(error, "%u records could not be stored.", keeper->waiting->len);
}

const struct storage_health *keeper_health(const struct keeper *keeper)
{
    return &keeper->health;
}
