#include "jvm/jvms.h"

#include "jvm/perffile.h"
#include "jvm/threads.h"

#include <errno.h>
#include <signal.h>

enum {
    MAX_OPEN_JVMS = 64, /* of one tree at one time */
    SEARCH_SECONDS = 60,
    /* A JVM keeps no peaks, so we look: often while its heap is changing, else seldom. */
    QUICK_MS = 100,
    SLOW_MS = 1000,
    QUICK_LOOKS = 10,
};

struct jvm {
    struct jvms *tree;
    struct process_id process;
    struct perffile *file;
    int64_t processors, give_up_us, peak_used_bytes;
    struct jvm_reading last; /* begin_ms is 0 until there is one */
    int quick_looks;
};

struct jvms {
    GList *open;       /* of struct jvm */
    struct jvm *first; /* kept after it closes */
    int64_t unread;    /* given up on */
    int64_t closed_gc_time_ns, closed_gc_count;
    int64_t peak_committed_bytes, peak_live_bytes;
    bool live_peak_hidden;
};

/* All trees share one timer, so that the process wakes once for them all. */
static GList *all_open;
static unsigned timer, timer_ms;

static bool has_reading(const struct jvm *jvm)
{
    return jvm->last.begin_ms > 0;
}

/* The counters are the task's own to write, and a tree may start any number of JVMs. */
static void add_up(int64_t *total, int64_t amount)
{
    if (__builtin_add_overflow(*total, amount, total))
        *total = INT64_MAX;
}

static void note_peaks(struct jvm *jvm, const struct jvm_reading *now)
{
    struct jvms *tree = jvm->tree;
    const struct jvm_reading *before = &jvm->last;
    int64_t committed = MAX(now->committed_bytes, now->initial_bytes);
    tree->peak_committed_bytes = MAX(tree->peak_committed_bytes, committed);
    if (now->used_bytes - now->used_bytes / 16 > jvm->peak_used_bytes)
        jvm->quick_looks = QUICK_LOOKS;
    jvm->peak_used_bytes = MAX(jvm->peak_used_bytes, now->used_bytes);
    if (now->pauses == 0)
        return;

    /* The old generation only grows until it is collected. So a peak can hide only where such a
     * collection and another both fell between two looks. */
    bool freed = now->old_pauses > before->old_pauses || now->old_bytes < before->old_bytes;
    if (now->concurrent || (freed && now->pauses - before->pauses > 1))
        tree->live_peak_hidden = true;
    if (now->kept_bytes - now->kept_bytes / 16 > tree->peak_live_bytes)
        jvm->quick_looks = QUICK_LOOKS;
    tree->peak_live_bytes = MAX(tree->peak_live_bytes, now->kept_bytes);
}

static void look(struct jvm *jvm)
{
    struct jvm_reading now;
    if (!perffile_read(jvm->file, &now))
        return;
    note_peaks(jvm, &now);
    jvm->last = now;
}

static void close_jvm(struct jvm *jvm)
{
    struct jvms *tree = jvm->tree;
    tree->open = g_list_remove(tree->open, jvm);
    all_open = g_list_remove(all_open, jvm);
    if (!all_open)
        g_clear_handle_id(&timer, g_source_remove);
    g_clear_pointer(&jvm->file, perffile_free);
    add_up(&tree->closed_gc_time_ns, jvm->last.gc_time_ns);
    add_up(&tree->closed_gc_count, jvm->last.gc_count);
    tree->unread += !has_reading(jvm);
    if (jvm != tree->first)
        g_free(jvm);
}

static void look_or_close(void *data, G_GNUC_UNUSED void *context)
{
    struct jvm *jvm = data;
    /* Asked first, so that the look after it is final. */
    bool ended = kill(jvm->process.pid, 0) != 0 && errno == ESRCH;
    look(jvm);
    if (ended || (!has_reading(jvm) && g_get_monotonic_time() > jvm->give_up_us))
        close_jvm(jvm);
}

static void set_timer(unsigned interval_ms);

static gboolean on_timer(G_GNUC_UNUSED void *data)
{
    static unsigned elapsed_ms;
    elapsed_ms += timer_ms;
    bool all_due = elapsed_ms >= SLOW_MS, hurry = false;
    if (all_due)
        elapsed_ms = 0;
    for (GList *each = all_open, *next; each; each = next) {
        next = each->next;
        struct jvm *jvm = each->data;
        bool quick = jvm->quick_looks > 0;
        jvm->quick_looks -= quick;
        if (quick || all_due)
            look_or_close(jvm, NULL);
    }
    for (GList *each = all_open; each; each = each->next)
        hurry |= ((struct jvm *)each->data)->quick_looks > 0;
    if (all_open)
        set_timer(hurry ? QUICK_MS : SLOW_MS);
    return G_SOURCE_CONTINUE;
}

static void set_timer(unsigned interval_ms)
{
    if (timer && timer_ms == interval_ms)
        return;
    g_clear_handle_id(&timer, g_source_remove);
    timer_ms = interval_ms;
    timer = g_timeout_add(interval_ms, on_timer, NULL);
}

struct jvms *jvms_new(void)
{
    struct jvms *jvms = g_new0(struct jvms, 1);
    jvms->peak_committed_bytes = jvms->peak_live_bytes = UNKNOWN;
    return jvms;
}

void jvms_free(struct jvms *jvms)
{
    if (!jvms)
        return;
    while (jvms->open)
        close_jvm(jvms->open->data);
    g_free(jvms->first);
    g_free(jvms);
}

static bool is_process(const struct jvm *jvm, const struct process_id *process)
{
    return jvm->process.pid == process->pid && jvm->process.start_ns == process->start_ns;
}

void jvms_watch(struct jvms *jvms, const struct process_id *process)
{
    /* The launcher may exec itself again, and the tracker names all again after a lost event. */
    if (jvms->first && is_process(jvms->first, process))
        return;
    for (GList *each = jvms->open; each; each = each->next)
        if (is_process(each->data, process))
            return;
    if (g_list_length(jvms->open) >= MAX_OPEN_JVMS)
        g_list_foreach(jvms->open, look_or_close, NULL);
    if (g_list_length(jvms->open) >= MAX_OPEN_JVMS) {
        jvms->unread++;
        return;
    }

    struct jvm *jvm = g_new0(struct jvm, 1);
    jvm->tree = jvms;
    jvm->process = *process;
    jvm->file = perffile_new(process);
    jvm->give_up_us = g_get_monotonic_time() + SEARCH_SECONDS * G_USEC_PER_SEC;
    jvm->quick_looks = QUICK_LOOKS;
    if (!jvms->first) {
        jvms->first = jvm;
        jvm->processors = usable_processors(process->pid);
    }
    jvms->open = g_list_prepend(jvms->open, jvm);
    all_open = g_list_prepend(all_open, jvm);
    set_timer(QUICK_MS);
}

void jvms_fill(struct jvms *jvms, struct record *record)
{
    if (!jvms->first)
        return;
    g_list_foreach(jvms->open, look_or_close, NULL);
    int64_t gc_time_ns = jvms->closed_gc_time_ns, gc_count = jvms->closed_gc_count;
    record->unread_jvms = jvms->unread;
    for (GList *each = jvms->open; each; each = each->next) {
        const struct jvm *jvm = each->data;
        add_up(&gc_time_ns, jvm->last.gc_time_ns);
        add_up(&gc_count, jvm->last.gc_count);
        record->unread_jvms += !has_reading(jvm);
    }
    if (!known(jvms->peak_committed_bytes))
        return;
    record->gc_time_ms = gc_time_ns / 1000000;
    record->gc_count = gc_count;
    record->peak_committed_heap_bytes = jvms->peak_committed_bytes;
    record->peak_live_heap_bytes = jvms->peak_live_bytes;
    if (known(jvms->peak_live_bytes))
        record->live_heap_exact = !jvms->live_peak_hidden && record->unread_jvms == 0;

    const struct jvm_reading *first = &jvms->first->last;
    record->child_gc_time_ms = (gc_time_ns - first->gc_time_ns) / 1000000;
    if (!has_reading(jvms->first))
        return;
    record_set_text(&record->gc_collector, first->collector);
    record->gc_threads = gc_threads(first, jvms->first->processors);
    record->max_heap_bytes = first->max_bytes;
    record->peak_used_heap_bytes = jvms->first->peak_used_bytes;
    record->committed_heap_bytes = first->committed_bytes;
}
