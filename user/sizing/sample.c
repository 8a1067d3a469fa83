#include "sizing/sample.h"

#include "hadoop/end_reason.h"
#include "sizing/task_settings.h"

#include <jansson.h>
#include <math.h>

/* Shares of CPU time spent on GC: the most that a smaller heap may bring it to, and the least
 * that marks a heap as too small. */
#define GC_SHARE_ALLOWED 0.05
#define GC_SHARE_STARVED 0.2
/* Data that may be garbage needs room, but not the room that long-lived data does. */
#define HEAP_PER_UNPROVEN 1.2
/* These come before a task's work begins, and so tell nothing of it. */
#define STARTUP_COLLECTIONS 5
/* However many collections found only garbage, a task may keep what it makes last. */
#define LEAST_DOUBT 0.125
/* More CPU than the launch scripts use. */
#define WORKING_CHILD_NS 100000000

/* 0 if unknown. No machine has the petabyte that this stops at. */
static double megabytes(int64_t bytes)
{
    return CLAMP(bytes, 0, 1L << 50) / 1048576.0;
}

static enum outcome outcome_of(const struct record *record)
{
    const char *end = record->end_reason ?: "";
    if (g_str_equal(end, END_HEAP_EXHAUSTED))
        return OUTCOME_OUT_OF_HEAP;
    if (g_str_equal(end, END_VIRTUAL_LIMIT))
        return OUTCOME_OUT_OF_VIRTUAL;
    if (g_str_equal(end, END_PHYSICAL_LIMIT) || g_str_equal(end, END_KERNEL_OOM) ||
        record->oom_killed == 1)
        return OUTCOME_OUT_OF_MEMORY;
    bool finished = *end ? g_str_equal(end, END_FINISHED) : record->exit_code == 0;
    return finished && record->partial != 1 ? OUTCOME_COMPLETE : OUTCOME_CUT_SHORT;
}

static double gc_share(const struct record *record)
{
    if (record->gc_time_ms <= 0 || record->cpu_ns <= 0)
        return 0;
    /* Pauses are timed by the clock, so on a busy node part of them is waiting for a CPU. */
    double runnable_ns = (double)record->cpu_ns + MAX(0, record->runqueue_wait_ns);
    return record->gc_time_ms * 1e6 * MAX(1, record->gc_threads) / runnable_ns;
}

double sample_heap_need_mb(const struct sample *sample, double held_mb, double doubt)
{
    double live = sample->heap.live_mb, garbage = fmax(0, held_mb - live);
    /* Collections come as often as the free heap fills. */
    double free = garbage * fmin(1, sample->heap.gc_share / GC_SHARE_ALLOWED);
    double need = fmax(HEAP_PER_LIVE * live + HEAP_SPARE_MB,
                       fmax(HEAP_PER_UNPROVEN * (live + garbage * doubt), live + free));
    bool limit_sufficed =
        sample->outcome == OUTCOME_COMPLETE && sample->heap.gc_share < GC_SHARE_STARVED;
    return limit_sufficed ? fmin(need, sample->heap.limit_mb) : need;
}

static void read_heap(const struct record *record, struct sample *sample)
{
    double live = fmax(megabytes(record->peak_live_heap_bytes), MAX(0, record->sort_mb));
    double committed = fmax(live, megabytes(record->peak_committed_heap_bytes));
    double resident = fmax(live, fmin(committed, megabytes(record->peak_anon_bytes) ?: committed));
    double used = fmax(live, megabytes(record->peak_used_heap_bytes));
    sample->heap.limit_mb = megabytes(record->max_heap_bytes);
    sample->heap.live_mb = live;
    sample->heap.peak_missed = record->live_heap_exact == 0 || !known(record->peak_used_heap_bytes);

    /* No collection has tested the objects made after the last one. */
    double tests = fmax(0, (double)record->gc_count - STARTUP_COLLECTIONS);
    sample->heap.doubt = fmax(LEAST_DOUBT, 1 / (1 + tests));
    sample->heap.gc_share = gc_share(record);
    sample->heap.used_mb = used;
    sample->heap.most_used_mb = resident;

    sample->heap.most_resident_mb =
        fmin(resident, fmax(0, sample->memory_mb - sample->children_mb));
    /* Child processes may have peaked before the heap filled. */
    bool children =
        record->child_cpu_ns > WORKING_CHILD_NS || sample->children_mb > NOTABLE_CHILDREN_MB;
    double held = children ? MAX(0, record->sort_mb) : used;
    sample->heap.least_resident_mb = fmin(held, sample->heap.most_resident_mb);
}

/* What all but the largest JVM held at the peak. */
static double children_mb(const struct record *record)
{
    json_auto_t *holders = json_loads(record->peak_processes ?: "[]", 0, NULL);
    double all = 0, jvm = 0;
    for (size_t i = 0; i < json_array_size(holders); i++) {
        json_t *holder = json_array_get(holders, i);
        double mb = megabytes(json_integer_value(json_object_get(holder, "memory_bytes")));
        all += mb;
        if (g_strcmp0(json_string_value(json_object_get(holder, "comm")), "java") == 0)
            jvm = fmax(jvm, mb);
    }
    return all - jvm;
}

GArray *samples_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct sample));
}

void samples_add(GArray *samples, const struct record *record)
{
    if (record->peak_rss_bytes <= 0 && record->peak_memory_bytes <= 0)
        return;
    struct sample sample = {
        .kind = g_intern_string(record->kind),
        .job_id = g_intern_string(record->job_id ?: record->application_id),
        .outcome = outcome_of(record),
        .start_time = MAX(0, record->start_time),
        .wall_ns = MAX(0, record->wall_ns),
        .input_bytes = record->input_bytes >= 0 ? record->input_bytes : UNKNOWN,
        .configured_mb = record->configured_mb,
        .granted_mb = known(record->granted_mb) ? record->granted_mb : record->configured_mb,
        .grant_measured = record->granted_mb > 0,
        .rule_mb = record->rule_mb,
        .sort_mb = record->sort_mb,
        .vmem_checked = record->vmem_checked,
        .rss_mb = megabytes(MAX(record->peak_rss_bytes, record->peak_memory_bytes)),
        .children_mb = children_mb(record),
        .virtual_mb = megabytes(record->peak_vmem_bytes),
    };
    sample.end_time = capped_sum(sample.start_time, sample.wall_ns);
    sample.memory_mb = megabytes(record->peak_memory_bytes) ?: sample.rss_mb;
    if (record->max_heap_bytes > 0 && known(record->peak_committed_heap_bytes))
        read_heap(record, &sample);
    g_array_append_val(samples, sample);
}

struct run {
    int64_t start_time, input_bytes;
};

static GHashTable *runs_of(const GArray *samples)
{
    GHashTable *runs = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (size_t i = 0; i < samples->len; i++) {
        const struct sample *sample = &g_array_index(samples, struct sample, i);
        if (!sample->job_id)
            continue;
        struct run *run = g_hash_table_lookup(runs, sample->job_id);
        if (!run) {
            run = g_memdup2(&(struct run){sample->start_time, UNKNOWN}, sizeof *run);
            g_hash_table_insert(runs, (void *)sample->job_id, run);
        }
        run->start_time = MIN(run->start_time, sample->start_time);
        if (task_kind_of(sample->kind) == TASK_MAP && sample->outcome == OUTCOME_COMPLETE &&
            known(sample->input_bytes))
            run->input_bytes = capped_sum(MAX(0, run->input_bytes), sample->input_bytes);
    }
    return runs;
}

static int compare_by_run(const void *left, const void *right)
{
    const struct sample *a = left, *b = right;
    if (a->start_time != b->start_time)
        return a->start_time < b->start_time ? -1 : 1;
    return g_strcmp0(a->job_id, b->job_id);
}

GArray *samples_of_kind(const GArray *samples, const char *kind)
{
    g_autoptr(GHashTable) runs = runs_of(samples);
    GArray *chosen = samples_new();
    for (size_t i = 0; i < samples->len; i++) {
        struct sample sample = g_array_index(samples, struct sample, i);
        if (g_strcmp0(sample.kind, kind) != 0)
            continue;
        const struct run *run = g_hash_table_lookup(runs, sample.job_id);
        if (run)
            sample.start_time = run->start_time;
        if (run && task_kind_of(kind) == TASK_REDUCE)
            sample.input_bytes = run->input_bytes;
        g_array_append_val(chosen, sample);
    }
    g_array_sort(chosen, compare_by_run);
    return chosen;
}
