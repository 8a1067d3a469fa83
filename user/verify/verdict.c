#include "verify/verdict.h"

#include <stdlib.h>
#include <string.h>

const struct audited_counter audited_counters[] = {
    {"CPU_MILLISECONDS", "CPU", QUANTITY_CPU, false},
    {"PHYSICAL_MEMORY_BYTES", "PHYSICAL", QUANTITY_PHYSICAL, false},
    {"VIRTUAL_MEMORY_BYTES", "VIRTUAL", QUANTITY_VIRTUAL, false},
    {"COMMITTED_HEAP_BYTES", "HEAP", QUANTITY_HEAP, false},
    {"GC_TIME_MILLIS", "GC", QUANTITY_GC, false},
    {"MAP_PHYSICAL_MEMORY_BYTES_MAX", "MAX PHYSICAL", QUANTITY_PHYSICAL, true},
    {"MAP_VIRTUAL_MEMORY_BYTES_MAX", "MAX VIRTUAL", QUANTITY_VIRTUAL, true},
    {"REDUCE_PHYSICAL_MEMORY_BYTES_MAX", "MAX PHYSICAL", QUANTITY_PHYSICAL, true},
    {"REDUCE_VIRTUAL_MEMORY_BYTES_MAX", "MAX VIRTUAL", QUANTITY_VIRTUAL, true},
};

const char *const verdict_names[] = {
    "agree", "explained", "differ", "not-independent", "not-reported", "not-measured", "no-record",
};

const char *const cause_names[] = {
    "jvm-start-up",
    "after-last-update",
    "children-between-polls",
    "children-after-last-poll",
    "sampling-itself",
    "child-jvms",
    "last-sample-not-peak",
    "peak-between-polls",
    "pages-counted-twice",
    "no-final-report",
    "shared-jvm",
};

/* Memory allows for the NodeManager's wrapper shell, which Hadoop's tree leaves out. */
static const struct tolerance {
    int percent;
    int64_t amount;
} tolerances[] = {
    [QUANTITY_CPU] = {5, 50},
    [QUANTITY_PHYSICAL] = {5, 8 << 20},
    [QUANTITY_VIRTUAL] = {2, 16 << 20},
    [QUANTITY_HEAP] = {2, 0},
    [QUANTITY_GC] = {2, 5},
};

enum { POLL_MS = 6000 }; /* Hadoop's default, and the life that makes a child "brief" */

/* Any file can hold any number. Within this range no sum below overflows. */
static int64_t sane(int64_t value)
{
    return value >= 0 && value <= INT64_C(1) << 56 ? value : UNKNOWN;
}

static int64_t millis(int64_t nanos)
{
    return nanos >= 0 ? nanos / 1000000 : UNKNOWN;
}

static int64_t minus(int64_t a, int64_t b)
{
    return known(sane(a)) && known(sane(b)) ? a - b : UNKNOWN;
}

static bool within_tolerance(const struct verdict *verdict, int64_t gap)
{
    const struct tolerance *tolerance = &tolerances[verdict->counter->quantity];
    return llabs(gap) <= verdict->measured * tolerance->percent / 100 + tolerance->amount;
}

/* For a cause that was measured: all of it counts, even if that leaves a gap the other way. */
static void explain(struct verdict *verdict, enum cause cause, int64_t amount)
{
    if (!known(amount))
        return;
    verdict->causes[cause] += amount;
    verdict->unexplained -= amount;
}

/* For a cause of which only the greatest possible size was measured. */
static void explain_up_to(struct verdict *verdict, enum cause cause, int64_t limit)
{
    if (limit > 0 && verdict->unexplained > 0)
        explain(verdict, cause, MIN(limit, verdict->unexplained));
}

static void explain_cpu(struct verdict *verdict, const struct record *record)
{
    int64_t brief = millis(record->brief_child_cpu_ns);
    explain(verdict, CAUSE_START_UP, millis(record->baseline_cpu_ns));
    explain(verdict, CAUSE_AFTER_LAST_UPDATE,
            minus(verdict->measured, millis(record->last_update_cpu_ns)));
    /* The children before the baseline are part of the start-up. */
    explain_up_to(verdict, CAUSE_BRIEF_CHILDREN,
                  minus(brief, millis(MAX(record->baseline_child_cpu_ns, 0))));

    /* A longer child is missed only from its last poll on: about that long for each process. */
    int64_t longer = minus(millis(record->child_cpu_ns), brief);
    int64_t at_once = CLAMP(record->processes, 1, 1 << 20) * POLL_MS;
    explain_up_to(verdict, CAUSE_CHILD_TAILS, MIN(longer, at_once));
    explain_up_to(verdict, CAUSE_SAMPLING, millis(record->sampling_cpu_ns));
}

static void explain_gc(struct verdict *verdict, const struct record *record)
{
    int64_t own = minus(record->gc_time_ms, record->child_gc_time_ms);
    explain(verdict, CAUSE_CHILD_JVMS, sane(record->child_gc_time_ms));
    /* Hadoop starts counting some time before the baseline that we see, and stops just before. */
    explain_up_to(verdict, CAUSE_START_UP, sane(record->baseline_gc_time_ms));
    explain_up_to(verdict, CAUSE_AFTER_LAST_UPDATE, minus(own, record->last_update_gc_time_ms));
}

/* `last` is the level at Hadoop's last update, and `summed` the peak as Hadoop adds it up. */
static void explain_level(struct verdict *verdict, int64_t last, int64_t summed)
{
    int64_t counted_twice = minus(summed, verdict->measured);
    int64_t fall = minus(verdict->measured, last);
    if (verdict->unexplained < 0 && counted_twice > 0)
        explain(verdict, CAUSE_COUNTED_TWICE, MAX(-counted_twice, verdict->unexplained));
    else if (verdict->counter->maximum)
        explain_up_to(verdict, CAUSE_BETWEEN_POLLS, fall);
    else if (fall > 0)
        explain(verdict, CAUSE_LAST_SAMPLE, fall);
}

static void explain_gap(struct verdict *verdict, const struct history_attempt *attempt,
                        const struct record *record)
{
    enum quantity quantity = verdict->counter->quantity;
    if (attempt->job->uber) {
        explain_up_to(verdict, CAUSE_SHARED_JVM, INT64_MAX);
        return;
    }
    if (quantity == QUANTITY_CPU)
        explain_cpu(verdict, record);
    else if (quantity == QUANTITY_GC)
        explain_gc(verdict, record);
    else if (quantity == QUANTITY_PHYSICAL)
        explain_level(verdict, record->last_update_rss_bytes, record->peak_rss_bytes);
    else if (quantity == QUANTITY_VIRTUAL)
        explain_level(verdict, record->last_update_vmem_bytes, UNKNOWN);
    else
        explain_up_to(verdict, CAUSE_LAST_SAMPLE,
                      minus(verdict->measured, record->last_update_heap_bytes));

    /* Its counters are those of some earlier report, which left no line in the log. */
    if (!g_str_equal(attempt->status, "SUCCEEDED") && !known(record->last_update_cpu_ns))
        explain_up_to(verdict, CAUSE_NO_FINAL_REPORT, INT64_MAX);
}

static int64_t measured_value(enum quantity quantity, const struct record *record)
{
    /* Their beans and their hsperfdata measure different things: see docs/jvm.md. */
    bool concurrent =
        record->gc_collector &&
        g_strv_contains((const char *[]){"ZGC", "Shenandoah", NULL}, record->gc_collector);
    const int64_t values[] = {
        [QUANTITY_CPU] = millis(record->cpu_ns),
        [QUANTITY_PHYSICAL] = record->peak_memory_bytes,
        [QUANTITY_VIRTUAL] = record->peak_vmem_bytes,
        [QUANTITY_HEAP] = record->peak_committed_heap_bytes,
        [QUANTITY_GC] = concurrent ? UNKNOWN : record->gc_time_ms,
    };
    return record->partial == true ? UNKNOWN : sane(values[quantity]);
}

static bool from_process_tree(enum quantity quantity)
{
    return quantity != QUANTITY_HEAP && quantity != QUANTITY_GC;
}

/* A time can truly be 0. Memory cannot, so it shows whether Hadoop ever took a sample. */
static bool left_at_zero(const struct verdict *verdict, const struct history_attempt *attempt)
{
    const char *witness = from_process_tree(verdict->counter->quantity) ? "PHYSICAL_MEMORY_BYTES"
                                                                        : "COMMITTED_HEAP_BYTES";
    return verdict->reported == 0 && (counter_type(verdict->counter) == FIELD_BYTES ||
                                      attempt_counter(attempt, witness) <= 0);
}

static enum verdict_kind judge(struct verdict *verdict, const struct history_attempt *attempt,
                               const struct record *record)
{
    enum quantity quantity = verdict->counter->quantity;
    if (!record)
        return VERDICT_NO_RECORD;
    verdict->measured = measured_value(quantity, record);
    verdict->independent = !from_process_tree(quantity) || !record->process_tree_class ||
                           !strcasestr(record->process_tree_class, "taskmeter");
    if (!known(verdict->reported) || left_at_zero(verdict, attempt))
        return VERDICT_NOT_REPORTED;
    if (!known(verdict->measured))
        return VERDICT_NOT_MEASURED;
    if (!known(sane(verdict->reported)))
        return VERDICT_DIFFER;

    verdict->unexplained = verdict->measured - verdict->reported;
    bool agrees = within_tolerance(verdict, verdict->unexplained);
    if (!agrees)
        explain_gap(verdict, attempt, record);
    if (!within_tolerance(verdict, verdict->unexplained))
        return VERDICT_DIFFER;
    return !verdict->independent ? VERDICT_NOT_INDEPENDENT
           : agrees              ? VERDICT_AGREE
                                 : VERDICT_EXPLAINED;
}

void judge_attempt(const struct history_attempt *attempt, const struct record *record,
                   struct verdicts *verdicts)
{
    verdicts->count = 0;
    for (size_t i = 0; i < AUDITED_COUNTERS; i++) {
        const struct audited_counter *counter = &audited_counters[i];
        int64_t reported = attempt_counter(attempt, counter->name);
        if (counter->maximum && !known(reported))
            continue;
        struct verdict *verdict = &verdicts->of[verdicts->count++];
        *verdict = (struct verdict){counter, .independent = true, .reported = reported,
                                    .measured = UNKNOWN, .unexplained = UNKNOWN};
        verdict->kind = judge(verdict, attempt, record);
    }
}
