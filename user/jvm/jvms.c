#include "jvm/jvms.h"

#include "jvm/perffile.h"
#include "jvm/threads.h"

#include <errno.h>
#include <signal.h>

enum {
    MAX_OPEN_JVMS = 64, /* of one tree at one time */
    SEARCH_SECONDS = 60,
    FIRST_JVM_LOOKS = 32, /* between two checks that it lives: it seldom ends before its tree */
    /* A JVM keeps no peaks, so we look: more often while its heap rises, and often if peaks may
     * then fall between looks. Each interval divides the next, so that looks share wake-ups. */
    QUICK_MS = 125,
    FIRST_MS = 250,
    RISING_MS = 500,
    SLOW_MS = 1000,
    /* Waking costs more than looking, so a look that is nearly due joins any other wake-up. */
    EARLY_DIVISOR = 3,
};

struct jvm {
    struct jvms *tree;
    struct process_id process;
    struct perffile *file;
    int64_t processors, give_up_us, peak_used_bytes;
    struct jvm_reading last; /* begin_ms is 0 until there is one */
    int64_t interval_ms, due_ms, looks;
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
static GSource *timer;
static int64_t timer_due_ms = INT64_MAX, timer_early_ms = INT64_MAX;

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

static bool is_new_high(int64_t bytes, int64_t peak_bytes)
{
    return bytes - bytes / 16 > peak_bytes;
}

static bool old_was_freed(const struct jvm_reading *before, const struct jvm_reading *now)
{
    return now->old_pauses > before->old_pauses || now->old_bytes < before->old_bytes;
}

/* A heap is fullest just before a collection, where a look seldom falls. This is the least that
 * it held before the last one, or 0 if that came before both readings. */
static int64_t used_before_collection(const struct jvm_reading *before,
                                      const struct jvm_reading *now)
{
    int64_t pauses = now->pauses - before->pauses;
    if (pauses == now->old_pauses - before->old_pauses &&
        now->emptied_bytes == before->emptied_bytes)
        return 0;
    /* JDK 8 counts each buffer at its full size, even where it was cut short. */
    int64_t eden =
        MIN(now->emptied_bytes, MAX(before->eden_capacity_bytes, now->eden_capacity_bytes));
    if (pauses <= 1)
        return eden + before->used_bytes - before->eden_bytes;
    return eden + (old_was_freed(before, now) ? 0 : before->old_bytes);
}

static void note_peaks(struct jvm *jvm, const struct jvm_reading *now)
{
    struct jvms *tree = jvm->tree;
    const struct jvm_reading *before = &jvm->last;
    int64_t committed = MAX(now->committed_bytes, now->initial_bytes);
    tree->peak_committed_bytes = MAX(tree->peak_committed_bytes, committed);
    int64_t used = MAX(now->used_bytes, used_before_collection(before, now));
    bool rising = is_new_high(used, jvm->peak_used_bytes);
    jvm->peak_used_bytes = MAX(jvm->peak_used_bytes, used);

    /* The old generation only grows until it is collected. So a peak can hide only where such a
     * collection and another both fell between two looks. */
    bool freed = old_was_freed(before, now);
    bool several = now->pauses - before->pauses > 1;
    if (now->pauses > 0) {
        tree->live_peak_hidden |= now->concurrent || (freed && several);
        rising |= is_new_high(now->kept_bytes, tree->peak_live_bytes);
        tree->peak_live_bytes = MAX(tree->peak_live_bytes, now->kept_bytes);
    }
    if (rising)
        jvm->interval_ms = MIN(jvm->interval_ms, freed || several ? QUICK_MS : RISING_MS);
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
    g_clear_pointer(&jvm->file, perffile_free);
    add_up(&tree->closed_gc_time_ns, jvm->last.gc_time_ns);
    add_up(&tree->closed_gc_count, jvm->last.gc_count);
    tree->unread += !has_reading(jvm);
    if (jvm != tree->first)
        g_free(jvm);
}

/* Returns whether it stays open. */
static bool look_or_close(struct jvm *jvm)
{
    /* Asked first, so that the look after it is final. */
    bool may_end = jvm != jvm->tree->first || ++jvm->looks % FIRST_JVM_LOOKS == 0;
    bool ended = may_end && kill(jvm->process.pid, 0) != 0 && errno == ESRCH;
    look(jvm);
    if (!ended && (has_reading(jvm) || g_get_monotonic_time() < jvm->give_up_us))
        return true;
    close_jvm(jvm);
    return false;
}

static void look_at_all(struct jvms *jvms)
{
    for (GList *each = jvms->open, *next; each; each = next) {
        next = each->next;
        look_or_close(each->data);
    }
}

static int64_t now_ms(void)
{
    return g_source_get_time(timer) / 1000;
}

static void plan_look(struct jvm *jvm, int64_t after_ms)
{
    jvm->due_ms = (after_ms / jvm->interval_ms + 1) * jvm->interval_ms;
}

static void include_in_timer(const struct jvm *jvm)
{
    timer_due_ms = MIN(timer_due_ms, jvm->due_ms);
    timer_early_ms = MIN(timer_early_ms, jvm->due_ms - jvm->interval_ms / EARLY_DIVISOR);
}

static gboolean prepare_timer(G_GNUC_UNUSED GSource *source, int *wait_ms)
{
    int64_t now = now_ms();
    *wait_ms = all_open ? (int)CLAMP(timer_due_ms - now, 0, SLOW_MS) : -1;
    return all_open && now >= timer_early_ms;
}

static gboolean check_timer(GSource *source)
{
    return prepare_timer(source, &(int){0});
}

static gboolean on_timer(G_GNUC_UNUSED GSource *source, G_GNUC_UNUSED GSourceFunc callback,
                         G_GNUC_UNUSED void *data)
{
    int64_t now = now_ms();
    timer_due_ms = timer_early_ms = INT64_MAX;
    for (GList *each = all_open, *next; each; each = next) {
        next = each->next;
        struct jvm *jvm = each->data;
        if (now >= jvm->due_ms - jvm->interval_ms / EARLY_DIVISOR) {
            if (has_reading(jvm) || jvm->due_ms % SLOW_MS == 0)
                jvm->interval_ms = MIN(2 * jvm->interval_ms, SLOW_MS);
            if (!look_or_close(jvm))
                continue;
            plan_look(jvm, MAX(now, jvm->due_ms));
        }
        include_in_timer(jvm);
    }
    return G_SOURCE_CONTINUE;
}

static void start_looking(struct jvm *jvm)
{
    static GSourceFuncs functions = {prepare_timer, check_timer, .dispatch = on_timer};
    if (!timer) {
        timer = g_source_new(&functions, sizeof *timer);
        g_source_attach(timer, NULL);
    }
    all_open = g_list_prepend(all_open, jvm);
    jvm->interval_ms = FIRST_MS;
    plan_look(jvm, g_get_monotonic_time() / 1000 + FIRST_MS / 2);
    include_in_timer(jvm);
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
        look_at_all(jvms);
    if (g_list_length(jvms->open) >= MAX_OPEN_JVMS) {
        jvms->unread++;
        return;
    }

    struct jvm *jvm = g_new0(struct jvm, 1);
    jvm->tree = jvms;
    jvm->process = *process;
    jvm->file = perffile_new(process);
    jvm->give_up_us = g_get_monotonic_time() + SEARCH_SECONDS * G_USEC_PER_SEC;
    if (!jvms->first) {
        jvms->first = jvm;
        jvm->processors = usable_processors(process->pid);
    }
    jvms->open = g_list_prepend(jvms->open, jvm);
    start_looking(jvm);
}

void jvms_fill(struct jvms *jvms, struct record *record)
{
    if (!jvms->first)
        return;
    look_at_all(jvms);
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
