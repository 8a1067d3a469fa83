#include "agent/earlier.h"

#include "store/store.h"
#include "task/task.h"

#include <inttypes.h>

struct search {
    const struct record *record;
    GHashTable *live_roots;
    struct record *found;
};

char *earlier_root_name(const struct record *record)
{
    return g_strdup_printf("%" PRId64 " %" PRId64, record->root_pid, record->root_start_ns);
}

static bool same_root(const struct record *a, const struct record *b)
{
    return a->root_pid == b->root_pid && a->root_start_ns == b->root_start_ns;
}

static void consider(const struct record *stored, void *context)
{
    struct search *search = context;
    const struct record *record = search->record;
    if (stored->partial != 1 || stored->uid != record->uid ||
        g_strcmp0(stored->host, record->host) != 0 ||
        g_strcmp0(stored->boot_id, record->boot_id) != 0 ||
        (search->found && same_root(search->found, record)))
        return;
    /* If the root has since ended, the oldest process that it left was adopted in its place. */
    g_autofree char *root = earlier_root_name(stored);
    bool left_orphans = g_strcmp0(stored->end_reason, END_NOT_SEEN) == 0 &&
                        stored->root_start_ns < record->root_start_ns &&
                        !g_hash_table_contains(search->live_roots, root);
    if (same_root(stored, record) ||
        (left_orphans && (!search->found || stored->start_time > search->found->start_time))) {
        record_free(search->found);
        search->found = record_copy(stored);
    }
}

static void keep_higher(struct record *record, const struct record *earlier)
{
#define KEEP_HIGHER(member) record->member = MAX(record->member, earlier->member)
    if (earlier->cpu_ns > record->cpu_ns) {
        record->cpu_ns = earlier->cpu_ns;
        record->cpu_user_ns = earlier->cpu_user_ns;
        record->cpu_system_ns = earlier->cpu_system_ns;
    }
    if (earlier->peak_memory_bytes > record->peak_memory_bytes) {
        record->peak_memory_bytes = earlier->peak_memory_bytes;
        record->peak_anon_bytes = earlier->peak_anon_bytes;
        record->peak_file_bytes = earlier->peak_file_bytes;
        record->peak_shmem_bytes = earlier->peak_shmem_bytes;
        record->peak_time = earlier->peak_time;
        record_set_text(&record->peak_processes, earlier->peak_processes);
    }
    KEEP_HIGHER(peak_rss_bytes);
    KEEP_HIGHER(peak_vmem_bytes);
    KEEP_HIGHER(peak_committed_heap_bytes);
    KEEP_HIGHER(peak_live_heap_bytes);
    KEEP_HIGHER(runqueue_wait_ns);
    KEEP_HIGHER(context_switches);
    KEEP_HIGHER(processes);
    KEEP_HIGHER(threads);
    KEEP_HIGHER(oom_killed);
    KEEP_HIGHER(lost_events);
}

static void fill_unknown(struct record *record, const struct record *earlier)
{
    for (const struct field *field = record_fields; field < record_fields + record_field_count;
         field++) {
        if (!field_is_text(field) && !known(FIELD_VALUE(int64_t, field, record)))
            FIELD_VALUE(int64_t, field, record) = FIELD_VALUE(int64_t, field, earlier);
        else if (field_is_text(field) && !FIELD_VALUE(char *, field, record))
            FIELD_VALUE(char *, field, record) = g_strdup(FIELD_VALUE(char *, field, earlier));
    }
}

bool earlier_merge(struct record *record, const char *store_path, GHashTable *live_roots,
                   GError **error)
{
    struct search search = {record, live_roots, NULL};
    struct store_filter filter = {.id = record->container_id ?: record->id};
    bool read = store_read((char *[]){(char *)store_path, NULL}, &filter, consider, &search, error);
    g_autoptr(Record) earlier = search.found;
    if (!earlier)
        return read;

    if (!same_root(earlier, record)) {
        record->wall_ns += record->root_start_ns - earlier->root_start_ns;
        record->root_pid = earlier->root_pid;
        record->root_start_ns = earlier->root_start_ns;
        /* How an orphan ended is not how the root did. */
        record->exit_code = record->signal = UNKNOWN;
    }
    record->start_time = earlier->start_time;
    /* The JVM that named it may have gone. */
    if (earlier->attempt_id) {
        record_set_text(&record->id, earlier->id);
        record_set_text(&record->kind, earlier->kind);
        record_set_text(&record->attempt_id, earlier->attempt_id);
    }
    keep_higher(record, earlier);
    record_set_text(&earlier->end_reason, NULL);
    fill_unknown(record, earlier);
    return read;
}
