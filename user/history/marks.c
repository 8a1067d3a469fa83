#include "history/marks.h"

#include "jvm/watch.h"
#include "task/tracker.h"

#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* A line that lies further back than this is too old to tell the time by. */
    TAIL_BYTES = 16 << 10,
    /* A task that logs without pause wakes us this often at first, and then once in each rest. */
    BURST_NOTICES = 200,
    REST_MS = 50,
};

struct marks {
    struct task *task;
    int log_fd;
    off_t scanned;
    char *last_words;
    int64_t sampling_from_ns; /* the CPU at a line that comes before a sample, or UNKNOWN */
    struct watch *watch;      /* NULL during a rest, and after the last mark */
    unsigned rest_timer;
    int64_t allowance_spent_us; /* each notice moves it on by one rest */
};

static int64_t own_gc_time_ms(const struct record *record)
{
    return known(record->gc_time_ms) ? record->gc_time_ms - record->child_gc_time_ms : UNKNOWN;
}

static void mark_baseline(struct record *record)
{
    record->baseline_cpu_ns = record->cpu_ns;
    record->baseline_child_cpu_ns = record->child_cpu_ns;
    record->baseline_gc_time_ms = own_gc_time_ms(record);
}

static void mark_update(struct task *task)
{
    struct record *record = task->record;
    record->last_update_cpu_ns = record->cpu_ns;
    record->last_update_gc_time_ms = own_gc_time_ms(record);
    /* A collection between the two lines can resize the heap, before Hadoop's sample or after. */
    if (!known(record->last_update_heap_bytes) ||
        record->committed_heap_bytes < record->last_update_heap_bytes)
        record->last_update_heap_bytes = record->committed_heap_bytes;
    /* If the JVM has gone before we look, the levels at the line before are the better ones. */
    if (task->vmem_bytes > MAX(record->last_update_vmem_bytes, 0) / 2) {
        record->last_update_rss_bytes = task->rss_bytes;
        record->last_update_vmem_bytes = task->vmem_bytes;
    }
}

/* Hadoop's first and last samples each fall between two lines of its log. */
static const struct line {
    const char *words;
    enum { BASELINE, STARTED, UPDATE } moment;
    bool before_sample;
} lines[] = {
    {"' done.\n", UPDATE, false},
    {" is in the process of committing", UPDATE, true},
    {"Using ResourceCalculatorProcessTree", BASELINE, true},
    {"Processing split: ", STARTED, false},
    {"Using ShuffleConsumerPlugin", STARTED, false},
};

static void mark(struct marks *marks, const struct line *line)
{
    struct task *task = marks->task;
    struct record *record = task->record;
    if (task->ended || (line->moment == BASELINE && known(record->baseline_cpu_ns)) ||
        !tracker_refresh(task->tracker, task,
                         line->moment == STARTED ? REFRESH_TOTALS : REFRESH_JVMS, NULL))
        return;
    if (line->moment == BASELINE)
        mark_baseline(record);
    else if (line->moment == UPDATE)
        mark_update(task);
    if (!line->before_sample && known(marks->sampling_from_ns))
        record->sampling_cpu_ns =
            MAX(record->sampling_cpu_ns, 0) + record->cpu_ns - marks->sampling_from_ns;
    marks->sampling_from_ns = line->before_sample ? record->cpu_ns : UNKNOWN;
}

static bool contains(const char *text, size_t length, const struct line *line)
{
    return memmem(text, length, line->words, strlen(line->words));
}

/* False, and the watch ends, once the task has said that it is done. */
static bool scan(struct marks *marks)
{
    char text[TAIL_BYTES];
    off_t from = marks->scanned;
    ssize_t length = pread(marks->log_fd, text, sizeof text, from);
    struct stat status;
    if (length == sizeof text && fstat(marks->log_fd, &status) == 0) {
        from = MAX(from, status.st_size - TAIL_BYTES);
        length = pread(marks->log_fd, text, sizeof text, from);
    }
    if (length <= 0)
        return true;
    marks->scanned = from + length;
    for (const struct line *line = lines; line < lines + G_N_ELEMENTS(lines); line++) {
        if (!contains(text, length, line))
            continue;
        mark(marks, line);
        /* A baseline that comes with the task's end is long past. */
        if (line->moment == UPDATE)
            break;
    }
    bool done = memmem(text, length, marks->last_words, strlen(marks->last_words));
    if (done)
        g_clear_pointer(&marks->watch, watch_free);
    return !done;
}

static watch_callback on_written;

static gboolean end_rest(void *context)
{
    struct marks *marks = context;
    marks->rest_timer = 0;
    marks->watch = watch_new(marks->log_fd, IN_MODIFY, on_written, marks);
    scan(marks);
    return G_SOURCE_REMOVE;
}

static void on_written(G_GNUC_UNUSED const char *name, void *context)
{
    struct marks *marks = context;
    if (!scan(marks))
        return;
    int64_t now = g_get_monotonic_time(), rest_us = REST_MS * 1000;
    marks->allowance_spent_us = MAX(marks->allowance_spent_us, now) + rest_us;
    if (marks->allowance_spent_us > now + BURST_NOTICES * rest_us) {
        g_clear_pointer(&marks->watch, watch_free);
        marks->rest_timer = g_timeout_add(REST_MS, end_rest, marks);
    }
}

struct marks *marks_new(struct task *task, int log_fd, bool is_new)
{
    struct marks *marks = g_new0(struct marks, 1);
    marks->task = task;
    marks->log_fd = log_fd;
    marks->last_words = g_strdup_printf("Task '%s' done.\n", task->record->attempt_id);
    marks->sampling_from_ns = UNKNOWN;
    marks->watch = watch_new(log_fd, IN_MODIFY, on_written, marks);
    struct stat status;
    if (is_new)
        scan(marks);
    else if (fstat(log_fd, &status) == 0)
        marks->scanned = status.st_size;
    return marks;
}

void marks_free(struct marks *marks)
{
    if (!marks)
        return;
    watch_free(marks->watch);
    g_clear_handle_id(&marks->rest_timer, g_source_remove);
    g_free(marks->last_words);
    g_free(marks);
}
