#include "agent/server_live.h"

#include "output/live.h"
#include "output/output.h"
#include "report/waste.h"

#include <inttypes.h>
#include <microhttpd.h>
#include <unistd.h>

struct listing {
    FILE *stream;
    struct output *output;
};

static ssize_t append(void *body, const char *bytes, size_t count)
{
    g_string_append_len(body, bytes, count);
    return count;
}

static struct listing listing_open(struct reply *reply, const struct live_layout *layout)
{
    reply->type = "application/x-ndjson";
    FILE *stream = fopencookie(reply->body, "w", (cookie_io_functions_t){.write = append});
    return (struct listing){stream,
                            output_open(stream, FORMAT_JSON, layout->fields, layout->field_count)};
}

static void listing_close(struct listing *listing)
{
    output_close(listing->output);
    fclose(listing->stream);
}

struct search {
    const struct viewer *viewer;
    GPtrArray *found;
};

static void collect(struct task *task, void *context)
{
    struct search *search = context;
    if (!task->ended && (search->viewer->sees_all || task->record->uid == search->viewer->uid))
        g_ptr_array_add(search->found, task);
}

static GPtrArray *visible_tasks(struct tracker *tracker, const struct viewer *viewer)
{
    struct search search = {viewer, g_ptr_array_new()};
    tracker_each(tracker, collect, &search);
    return search.found;
}

static struct live_task describe(const struct task *task)
{
    const struct record *record = task->record;
    struct grant grant = record_grant(record);
#define COPY(member) .member = record->member
    return (struct live_task){
        COPY(id),
        COPY(kind),
        COPY(user),
        COPY(queue),
        COPY(job_id),
        COPY(job_name),
        COPY(root_pid),
        COPY(root_start_ns),
        COPY(uid),
        COPY(wall_ns),
        COPY(cpu_ns),
        COPY(peak_memory_bytes),
        COPY(gc_time_ms),
        .granted_mb = grant.mb,
        .grant_estimated = known(grant.mb) ? grant.estimated : UNKNOWN,
        .memory_bytes = task->memory_bytes,
        .rss_bytes = task->rss_bytes,
        .cpu_percent = live_percent(record->cpu_ns, record->wall_ns, 1),
        .grant_percent = live_percent(task->rss_bytes, grant.mb, 1 << 20),
    };
}

bool serve_tasks(struct tracker *tracker, const struct viewer *viewer, struct reply *reply,
                 GError **error)
{
    if (!tracker_refresh(tracker, NULL, REFRESH_JVMS, error))
        return false;
    g_autoptr(GPtrArray) tasks = visible_tasks(tracker, viewer);
    struct listing listing = listing_open(reply, &live_tasks);
    for (unsigned i = 0; i < tasks->len; i++) {
        struct live_task row = describe(tasks->pdata[i]);
        output_row(listing.output, &row);
    }
    listing_close(&listing);
    return true;
}

static gboolean has_root(const void *task, const void *pid)
{
    return ((const struct task *)task)->record->root_pid == *(const pid_t *)pid;
}

bool serve_processes(struct tracker *tracker, const struct viewer *viewer, pid_t root_pid,
                     struct reply *reply, GError **error)
{
    g_autoptr(GPtrArray) tasks = visible_tasks(tracker, viewer);
    unsigned index;
    if (!g_ptr_array_find_with_equal_func(tasks, &root_pid, has_root, &index)) {
        reply_refuse(reply, MHD_HTTP_NOT_FOUND,
                     "no running task that you may see has that pid. `taskmeter top` lists them.");
        return true;
    }
    struct task *task = tasks->pdata[index];
    if (!tracker_refresh(tracker, task, REFRESH_PROCESSES, error))
        return false;
    g_autoptr(GArray) readings = probe_read_processes(tracker_probe(tracker), error);
    if (!readings)
        return false;
    g_autoptr(GHashTable) by_pid = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (unsigned i = 0; i < readings->len; i++) {
        struct process_reading *reading = &g_array_index(readings, struct process_reading, i);
        g_hash_table_insert(by_pid, &reading->pid, reading);
    }

    struct listing listing = listing_open(reply, &live_processes);
    for (unsigned i = 0; i < task->processes->len; i++) {
        struct task_process *process = &g_array_index(task->processes, struct task_process, i);
        const struct process_reading *reading = g_hash_table_lookup(by_pid, &process->pid);
        g_autofree char *comm = g_utf8_make_valid(process->comm, -1);
        output_row(listing.output, &(struct live_process){
                                       .pid = process->pid,
                                       .parent_pid = process->parent_pid,
                                       .cpu_ns = reading ? reading->cpu_ns : UNKNOWN,
                                       .memory_bytes = process->memory_bytes,
                                       .rss_bytes = process->rss_bytes,
                                       .vmem_bytes = process->vmem_bytes,
                                       .comm = comm,
                                   });
    }
    listing_close(&listing);
    return true;
}

static int eldest_first(const void *a, const void *b)
{
    const struct task_process *first = a, *second = b;
    return (first->start_ns > second->start_ns) - (first->start_ns < second->start_ns);
}

/* Hadoop's tree is the pid, the orphans in its session, and their descendants. A task's holds more:
 * the executor's wrapper above the pid, and daemons that have left. Their memory must not count
 * against the limit. False if the pid does not head the task. */
static bool list_as_hadoop_would(struct task *task, pid_t pid, GString *text)
{
    g_autoptr(GHashTable) members = g_hash_table_new(g_int64_hash, g_int64_equal);
    int64_t root = task->record->root_pid;
    bool heads_task = false;
    g_array_sort(task->processes, eldest_first);
    for (unsigned i = 0; i < task->processes->len; i++) {
        struct task_process *process = &g_array_index(task->processes, struct task_process, i);
        if (process->pid == pid)
            heads_task = pid == root || process->parent_pid == root;
        else if (!g_hash_table_contains(members, &process->parent_pid) &&
                 getsid(process->pid) != pid)
            continue;
        g_hash_table_add(members, &process->pid);
        g_string_append_printf(text, "%" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 "\n",
                               process->pid, process->start_ns, process->rss_bytes,
                               process->vmem_bytes);
    }
    return heads_task;
}

bool serve_tree(struct tracker *tracker, pid_t pid, struct reply *reply, GError **error)
{
    struct task *task = tracker_find(tracker, pid);
    if (task) {
        if (!tracker_refresh(tracker, task, REFRESH_PROCESSES, error))
            return false;
        g_string_printf(reply->body, "%" PRId64 "\n", task->record->cpu_ns);
    }
    /* Where events were lost, procfs knows better. */
    if (!task || task->record->lost_events > 0 || !list_as_hadoop_would(task, pid, reply->body))
        reply_refuse(reply, MHD_HTTP_NOT_FOUND, "that pid heads no fully tracked task.");
    return true;
}
