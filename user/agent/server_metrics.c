#include "agent/server_metrics.h"

#include "agent/server_groups.h"
#include "hadoop/end_reason.h"
#include "output/live.h"
#include "report/waste.h"

#include <malloc.h>
#include <math.h>

enum {
    MIB = 1 << 20,
    NANOS = 1000 * 1000 * 1000,
};

#define BYTE_SECONDS_PER_GB_HOUR (1024.0 * MIB * 3600)

struct family {
    const char *name, *help; /* a counter if the name ends in _total */
};

/* Gauges come first: they are summed anew at each scrape. */
#define GROUP_FAMILIES(X)                                                                       \
    X(LIVE, "tasks", "Tasks running now.")                                                      \
    X(NEAR_LIMIT, "tasks_near_limit", "Running tasks whose RSS is 90% of their grant or more.") \
    X(MEMORY, "memory_bytes", "Memory that running tasks hold, forked pages counted once.")     \
    X(GRANTED, "granted_bytes", "Memory granted to running tasks, where known.")                \
    X(CPU, "cpu_seconds_total", "CPU time of running and ended tasks.")                         \
    X(ENDED, "tasks_ended_total", "Tasks that have ended.")                                     \
    X(FAILED, "tasks_failed_total", "Ended tasks that failed or were killed.")                  \
    X(STARVED, "tasks_out_of_memory_total", "Tasks ended by a memory limit of any kind.")       \
    X(WALL, "wall_seconds_total", "Wall time of ended tasks.")                                  \
    X(WAIT, "runqueue_wait_seconds_total", "Time that ended tasks waited for a CPU.")           \
    X(GC, "gc_seconds_total", "Garbage collection time of ended tasks.")                        \
    X(RESERVED, "granted_byte_seconds_total", "Grant times wall time of ended tasks.")          \
    X(WASTED, "wasted_byte_seconds_total", "Grant less peak, times wall time, of ended tasks.")

#define FAMILY_INDEX(index, name, help) index,
#define FAMILY(index, name, help) {name, help},
enum { GROUP_FAMILIES(FAMILY_INDEX) GROUP_FAMILY_COUNT, GROUP_GAUGE_COUNT = CPU };
static const struct family group_families[] = {GROUP_FAMILIES(FAMILY)};

struct metrics {
    struct tracker *tracker;
    const struct storage_health *storage;
    unsigned max_task_series;
    struct groups groups;
    GHashTable *counted_cpu; /* live task -> the nanoseconds that groups already hold */
    GPtrArray *live;         /* the tasks of this scrape */
    guint first_look;
    int64_t start_time_us, partial_records, lost_events;
};

static double *totals_of(struct metrics *metrics, const struct record *record)
{
    return groups_values(&metrics->groups, record->kind, record->user,
                         g_get_monotonic_time() / G_USEC_PER_SEC);
}

static double amount(int64_t value)
{
    return known(value) ? value : 0;
}

/* A task's kind and user are learned as it starts. Adding only the growth keeps every group's
 * counter rising when the task moves from one to another. */
static double new_cpu_seconds(struct metrics *metrics, const struct task *task)
{
    int64_t *counted = g_hash_table_lookup(metrics->counted_cpu, task);
    if (!counted)
        g_hash_table_insert(metrics->counted_cpu, (void *)task, counted = g_new0(int64_t, 1));
    int64_t before = *counted;
    *counted = MAX(before, task->record->cpu_ns);
    return (double)(*counted - before) / NANOS;
}

static void skip_earlier_cpu(struct task *task, void *metrics)
{
    if (!task->ended)
        new_cpu_seconds(metrics, task);
}

/* Runs once the agent has taken up the running tasks. The agent before it has served their time so
 * far, and rate() would count that again. */
static gboolean take_first_look(gpointer context)
{
    struct metrics *metrics = context;
    tracker_each(metrics->tracker, skip_earlier_cpu, metrics);
    metrics->first_look = 0;
    return G_SOURCE_REMOVE;
}

struct metrics *metrics_new(struct tracker *tracker, const struct storage_health *storage,
                            unsigned max_task_series)
{
    struct metrics *metrics = g_new(struct metrics, 1);
    *metrics = (struct metrics){
        .tracker = tracker,
        .storage = storage,
        .max_task_series = max_task_series,
        .groups = groups_new(GROUP_FAMILY_COUNT),
        .counted_cpu = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .live = g_ptr_array_new(),
        .start_time_us = g_get_real_time(),
    };
    metrics->first_look = g_idle_add_full(G_PRIORITY_HIGH, take_first_look, metrics, NULL);
    return metrics;
}

void metrics_free(struct metrics *metrics)
{
    g_clear_handle_id(&metrics->first_look, g_source_remove);
    groups_clear(&metrics->groups);
    g_hash_table_unref(metrics->counted_cpu);
    g_ptr_array_unref(metrics->live);
    g_free(metrics);
}

void metrics_count_ended(struct metrics *metrics, const struct task *task)
{
    const struct record *record = task->record;
    double *values = totals_of(metrics, record);
    double wall_seconds = amount(record->wall_ns) / NANOS;
    values[CPU] += new_cpu_seconds(metrics, task);
    g_hash_table_remove(metrics->counted_cpu, task);
    values[ENDED]++;
    static const char *const memory_ends[] = {END_KERNEL_OOM, END_PHYSICAL_LIMIT, END_VIRTUAL_LIMIT,
                                              END_HEAP_EXHAUSTED, NULL};
    values[FAILED] += record->end_reason && !g_str_equal(record->end_reason, END_FINISHED);
    values[STARVED] += g_strv_contains(memory_ends, record->end_reason ?: "");
    values[WALL] += wall_seconds;
    values[WAIT] += amount(record->runqueue_wait_ns) / NANOS;
    values[GC] += amount(record->gc_time_ms) / 1000;
    if (!isnan(record_wasted_gb_hours(record))) {
        values[RESERVED] += record_reserved_gb_hours(record) * BYTE_SECONDS_PER_GB_HOUR;
        values[WASTED] += record_wasted_gb_hours(record) * BYTE_SECONDS_PER_GB_HOUR;
    }
    metrics->partial_records += record->partial > 0;
    metrics->lost_events += amount(record->lost_events);
}

static void count_live(struct task *task, void *context)
{
    struct metrics *metrics = context;
    if (task->ended)
        return;
    double *values = totals_of(metrics, task->record);
    double granted = amount(record_grant(task->record).mb) * MIB;
    values[LIVE]++;
    values[NEAR_LIMIT] +=
        granted > 0 && amount(task->rss_bytes) * 100 >= granted * NEAR_LIMIT_PERCENT;
    values[MEMORY] += amount(task->memory_bytes);
    values[GRANTED] += granted;
    values[CPU] += new_cpu_seconds(metrics, task);
    g_ptr_array_add(metrics->live, task);
}

/* A scrape is mostly this, and printf would take several times as long. */
static void append_all(GString *text, const char *const *parts)
{
    for (; *parts; parts++)
        g_string_append(text, *parts);
}
#define APPEND(text, ...) append_all(text, (const char *const[]){__VA_ARGS__, NULL})

static void write_heading(GString *text, const struct family *family)
{
    APPEND(text, "# HELP taskmeter_", family->name, " ", family->help, "\n# TYPE taskmeter_",
           family->name, g_str_has_suffix(family->name, "_total") ? " counter\n" : " gauge\n");
}

static void write_sample(GString *text, const char *name, const char *labels, double value)
{
    char number[G_ASCII_DTOSTR_BUF_SIZE] = "0";
    if (value != 0)
        g_snprintf(number, sizeof number, "%.15g", value);
    APPEND(text, "taskmeter_", name, *labels ? "{" : "", labels, *labels ? "} " : " ", number,
           "\n");
}

static void write_single(GString *text, const char *name, const char *help, int64_t value,
                         double unit)
{
    if (!known(value))
        return;
    write_heading(text, &(struct family){name, help});
    write_sample(text, name, "", value / unit);
}

static void write_groups(struct metrics *metrics, GString *text)
{
    for (int family = 0; family < GROUP_FAMILY_COUNT; family++) {
        write_heading(text, &group_families[family]);
        GHashTableIter groups;
        g_hash_table_iter_init(&groups, metrics->groups.by_labels);
        for (void *labels, *group; g_hash_table_iter_next(&groups, &labels, &group);) {
            double *value = &((struct group *)group)->values[family];
            write_sample(text, group_families[family].name, labels, *value);
            if (family < GROUP_GAUGE_COUNT)
                *value = 0;
        }
    }
}

static int oldest_first(const void *a, const void *b)
{
    int64_t first = (*(struct task *const *)a)->record->root_start_ns;
    int64_t second = (*(struct task *const *)b)->record->root_start_ns;
    return (first > second) - (first < second);
}

static void write_tasks(struct metrics *metrics, GString *text)
{
    static const struct family families[] = {
        {"task_cpu_seconds_total", "CPU time of one running task."},
        {"task_memory_bytes", "Memory that one running task holds."},
        {"task_peak_memory_bytes", "The most memory that one running task has held."},
        {"task_granted_bytes", "Memory granted to one running task."},
    };
    static const double units[] = {NANOS, 1, 1, 1.0 / MIB};
    g_autoptr(GString) labels = g_string_new(NULL);
    /* The oldest keep their series, so that none comes and goes. */
    g_ptr_array_sort(metrics->live, oldest_first);
    unsigned shown = MIN(metrics->live->len, metrics->max_task_series);
    for (size_t family = 0; family < G_N_ELEMENTS(families); family++) {
        write_heading(text, &families[family]);
        for (unsigned i = 0; i < shown; i++) {
            const struct task *task = metrics->live->pdata[i];
            const struct record *record = task->record;
            const int64_t values[] = {record->cpu_ns, task->memory_bytes, record->peak_memory_bytes,
                                      record_grant(record).mb};
            if (!known(values[family]))
                continue;
            labels_add(g_string_truncate(labels, 0), "kind", record->kind);
            labels_add(labels, "user", record->user);
            labels_add(labels, "id", record->id);
            /* Two tasks may claim one id, and a repeated series would spoil the scrape. */
            g_string_append_printf(labels, ",pid=\"%" G_GINT64_FORMAT "\"", record->root_pid);
            write_sample(text, families[family].name, labels->str, values[family] / units[family]);
        }
    }
    write_single(text, "tasks_without_series", "Running tasks beyond the cap on per-task series.",
                 metrics->live->len - shown, 1);
}

static void write_losses(struct metrics *metrics, const struct probe_health *probe, GString *text)
{
    static const struct family losses = {"losses_total", "What could not be counted or kept."};
    const struct {
        const char *labels;
        int64_t count;
    } causes[] = {
        {"cause=\"untracked_tree\"", probe->untracked_trees},
        {"cause=\"untracked_member\"", probe->lost_members},
        {"cause=\"lost_wakeup\"", probe->lost_wakeups},
        {"cause=\"skipped_program\"", probe->skipped_programs},
        {"cause=\"dropped_unexported\"", metrics->storage->dropped_unexported},
    };
    write_heading(text, &losses);
    for (size_t i = 0; i < G_N_ELEMENTS(causes); i++)
        if (known(causes[i].count))
            write_sample(text, losses.name, causes[i].labels, causes[i].count);
    write_single(text, "partial_records_total", "Ended tasks whose life was not all seen.",
                 metrics->partial_records, 1);
    write_single(text, "lost_events_total", "The sum of lost_events over ended tasks.",
                 metrics->lost_events, 1);
}

static void write_storage(const struct storage_health *storage, GString *text)
{
    write_single(text, "store_records_total", "Records stored.", storage->stored, 1);
    write_single(text, "store_waiting_records", "Ended tasks that wait to be stored.",
                 storage->waiting, 1);
    write_single(text, "store_failures_total", "Writes to the store that failed and are retried.",
                 storage->failures, 1);
}

static void write_own_cost(struct metrics *metrics, const struct probe_health *probe, GString *text)
{
    struct timespec cpu;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
    struct mallinfo2 heap = mallinfo2();
    write_single(text, "agent_cpu_seconds_total", "CPU time of the agent's process.",
                 cpu.tv_sec * NANOS + cpu.tv_nsec, NANOS);
    write_single(text, "agent_heap_bytes", "Memory that the agent's allocator holds.",
                 heap.arena + heap.hblkhd, 1);
    write_single(text, "bpf_cpu_seconds_total",
                 "Run time of the BPF programs while kernel.bpf_stats_enabled was on.",
                 probe->program_run_ns > 0 ? probe->program_run_ns : UNKNOWN, NANOS);
    write_single(text, "bpf_map_bytes", "Kernel memory that the BPF maps hold.",
                 probe_map_bytes(tracker_probe(metrics->tracker)), 1);
    write_single(text, "agent_start_time_seconds", "When the agent started, since 1970.",
                 metrics->start_time_us, G_USEC_PER_SEC);
    write_heading(text, &(struct family){"build_info", "The agent's version."});
    write_sample(text, "build_info", "version=\"" TASKMETER_VERSION "\"", 1);
}

bool metrics_write(struct metrics *metrics, int64_t evicted_clients, GString *text, GError **error)
{
    if (!tracker_refresh(metrics->tracker, NULL, REFRESH_TOTALS, error))
        return false;
    g_ptr_array_set_size(metrics->live, 0);
    tracker_each(metrics->tracker, count_live, metrics);
    write_groups(metrics, text);
    if (metrics->max_task_series)
        write_tasks(metrics, text);

    struct probe_health probe;
    probe_health(tracker_probe(metrics->tracker), &probe);
    write_losses(metrics, &probe, text);
    write_storage(metrics->storage, text);
    write_own_cost(metrics, &probe, text);
    write_single(text, "http_evictions_total", "Quiet connections closed to make room for others.",
                 evicted_clients, 1);
    return true;
}
