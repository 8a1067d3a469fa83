#include "task/tracker.h"

#include "hadoop/container.h"
#include "history/marks.h"
#include "identity/identity.h"
#include "jvm/jvms.h"
#include "loop.h"
#include "task/figures.h"
#include "task/running.h"

struct tracker {
    struct probe *probe;
    bool find_containers;
    GHashTable *tasks; /* by tree */
    task_callback *on_end;
    void *context;
    guint watch;
    struct probe_health health, earlier_health; /* at the last two looks */
    int64_t wakeups_made_good;
};

static void drop_files(struct task *task)
{
    g_clear_pointer(&task->marks, marks_free);
    g_clear_pointer(&task->jvms, jvms_free);
    g_clear_pointer(&task->container, container_free);
}

static void free_task(gpointer data)
{
    struct task *task = data;
    drop_files(task);
    record_free(task->record);
    g_array_unref(task->processes);
    g_free(task);
}

static struct process_id process_id_of(const struct process_ids *ids)
{
    return (struct process_id){ids->pid, ids->own_pid, ids->uid, ids->gid, ids->start_ns};
}

static char **split_arguments(const struct label *label)
{
    GPtrArray *arguments = g_ptr_array_new();
    size_t bytes = label->has_jvm ? MIN(label->argument_bytes, sizeof label->arguments) : 0;
    for (size_t at = 0; at < bytes; at += strnlen(label->arguments + at, bytes - at) + 1)
        if (at > 0 || !label->arguments_cut)
            g_ptr_array_add(arguments, g_strndup(label->arguments + at, bytes - at));
    g_ptr_array_add(arguments, NULL);
    return (char **)g_ptr_array_free(arguments, FALSE);
}

static void follow_log(void *context, bool is_new)
{
    struct task *task = context;
    task->marks = marks_new(task, container_log_fd(task->container), is_new);
}

#define TEXT_OR_NULL(array) ((array)[0] ? g_strndup(array, sizeof(array)) : NULL)

static void name_task(struct task *task, const struct label *label)
{
    g_auto(GStrv) arguments = split_arguments(label);
    g_autofree char *variable = TEXT_OR_NULL(label->variable);
    g_autofree char *script = TEXT_OR_NULL(label->script);
    g_autofree char *command = g_strndup(label->command, sizeof label->command);
    struct launch launch = {process_id_of(label->has_jvm ? &label->jvm : &label->root), arguments,
                            variable, script, command};
    task->label_revision = label->revision;
    task->jvm_pid = label->has_jvm ? label->jvm.pid : 0;
    identity_fill(&launch, task->record);
    if (task->record->container_id && task->tracker->find_containers)
        container_observe(task->container, &launch);
    if (task->record->attempt_id && !task->marks)
        container_on_log(task->container, follow_log, task);
}

static struct task *task_of(const struct tracker *tracker, uint64_t tree)
{
    return g_hash_table_lookup(tracker->tasks, &tree);
}

/* Makes or renames the tree's task. NULL if it has ended, or the kernel has no label for it. */
static struct task *read_label(struct tracker *tracker, uint64_t tree)
{
    struct task *task = task_of(tracker, tree);
    struct label label;
    if ((task && task->ended) || !probe_get_label(tracker->probe, tree, &label) || !label.revision)
        return NULL;
    if (!task) {
        task = g_new(struct task, 1);
        *task = (struct task){.record = record_new(),
                              .processes = g_array_new(FALSE, FALSE, sizeof(struct task_process)),
                              .tree = tree,
                              .skips_before = tracker->earlier_health.skipped_programs,
                              .tracker = tracker};
        task->container = container_new(task->record);
        figures_begin(task->record, &label);
        g_hash_table_insert(tracker->tasks, &task->tree, task);
    }
    if (task->label_revision != label.revision)
        name_task(task, &label);
    return task;
}

static void watch_jvm(struct task *task, const struct process_ids *ids)
{
    if (!task->jvms)
        task->jvms = jvms_new();
    struct process_id process = process_id_of(ids);
    jvms_watch(task->jvms, &process);
}

static bool update(struct task *task, const struct tree *tree, bool cpu_lags)
{
    struct tracker *tracker = task->tracker;
    struct usage usage;
    if (!probe_get_usage(tracker->probe, task->tree, &usage))
        return false;
    if (cpu_lags && !tree->end_ns)
        usage.all.cpu_ns += figures_jvm_lag_ns(task, tree, &usage);
    figures_update(task, tree, &usage, tracker->health.skipped_programs - task->skips_before);
    if (!probe_counts_waits(tracker->probe))
        task->record->runqueue_wait_ns = UNKNOWN;
    return true;
}

static void hand_over(void *context)
{
    struct task *task = context;
    drop_files(task);
    task->tracker->on_end(task, task->tracker->context);
}

static void end_task(struct task *task, const struct tree *tree)
{
    update(task, tree, false);
    figures_name_holders(task->record, tree);
    if (task->jvms)
        jvms_fill(task->jvms, task->record);
    container_finish(task->container);
    task->ended = true;
    task->cut_short = !tree->end_ns;
    task->record->partial |= task->cut_short;
    if (task->cut_short && !tree->root_ended)
        record_set_text(&task->record->end_reason, END_NOT_SEEN);
    if (task->cut_short || !container_await(task->container, hand_over, task))
        hand_over(task);
}

/* Ends the task if its tree has ended. */
static void check_end(struct tracker *tracker, uint64_t id)
{
    struct tree tree;
    if (!probe_get_tree(tracker->probe, id, &tree) || !tree.end_ns)
        return;
    /* Read again: the copy above may have been under way while the last member left. */
    probe_get_tree(tracker->probe, id, &tree);
    struct task *task = read_label(tracker, id);
    if (task)
        end_task(task, &tree);
    else if (!task_of(tracker, id))
        probe_release(tracker->probe, id); /* an earlier agent stored it, and died releasing it */
}

static void on_event(const struct event *event, void *context)
{
    struct tracker *tracker = context;
    if (event->kind == EVENT_END) {
        probe_health(tracker->probe, &tracker->health);
        check_end(tracker, event->tree);
        return;
    }
    struct task *task = read_label(tracker, event->tree);
    if (task && event->kind == EVENT_JVM)
        watch_jvm(task, &event->process);
    else if (task && event->kind == EVENT_ROOT_END)
        container_note_root_end(task->container);
}

static void ignore_event(G_GNUC_UNUSED const struct event *event, G_GNUC_UNUSED void *context)
{
}

/* Learns from the maps what events would have told. */
static bool reconcile(struct tracker *tracker, GError **error)
{
    g_autoptr(GArray) threads = probe_read_threads(tracker->probe, true, error);
    if (!threads)
        return false;
    g_autoptr(GArray) ids = probe_list_trees(tracker->probe);
    for (guint i = 0; i < ids->len; i++) {
        read_label(tracker, g_array_index(ids, uint64_t, i));
        check_end(tracker, g_array_index(ids, uint64_t, i));
    }
    for (guint i = 0; i < threads->len; i++) {
        const struct thread_row *row = &g_array_index(threads, struct thread_row, i);
        struct task *task = task_of(tracker, row->tree);
        if (!task || task->ended || !row->is_leader || strncmp(row->comm, "java", COMM_BYTES) != 0)
            continue;
        struct label label;
        if (row->role & ROLE_FIRST_JVM && probe_get_label(tracker->probe, row->tree, &label) &&
            !label.has_jvm) {
            running_label_jvm(&label, &row->process);
            probe_set_label(tracker->probe, row->tree, &label);
            name_task(task, &label);
        }
        watch_jvm(task, &row->process);
    }
    return true;
}

void tracker_catch_up(struct tracker *tracker)
{
    probe_take_events(tracker->probe, on_event, tracker);
    probe_health(tracker->probe, &tracker->health);
    int64_t lost = tracker->health.lost_wakeups;
    if (lost != tracker->wakeups_made_good && reconcile(tracker, NULL))
        tracker->wakeups_made_good = lost;
    tracker->earlier_health = tracker->health;
}

static gboolean on_readable(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition,
                            gpointer tracker)
{
    tracker_catch_up(tracker);
    return G_SOURCE_CONTINUE;
}

struct tracker *tracker_new(const struct probe_options *options, task_callback *on_end,
                            void *context, GError **error)
{
    struct probe *probe = probe_open(options, error);
    if (!probe)
        return NULL;
    struct tracker *tracker = g_new(struct tracker, 1);
    *tracker = (struct tracker){
        .probe = probe,
        .find_containers = options->find_containers,
        .tasks = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_task),
        .on_end = on_end,
        .context = context,
        /* A JVM's and a container's files are short-lived, so these come before all else. */
        .watch = loop_watch_fd(probe_event_fd(probe), G_PRIORITY_HIGH, on_readable, tracker),
    };
    return tracker;
}

void tracker_free(struct tracker *tracker)
{
    g_source_remove(tracker->watch);
    g_hash_table_unref(tracker->tasks);
    probe_close(tracker->probe);
    g_free(tracker);
}

struct probe *tracker_probe(struct tracker *tracker)
{
    return tracker->probe;
}

static bool adopt_running(struct probe *probe, pid_t pid, GError **error)
{
    g_autoptr(GArray) marked = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    if (!running_mark(probe, pid, marked, error) || !probe_adopt(probe, error))
        return false;
    /* A root that ended just after it was marked leaves only its label. */
    for (guint i = 0; i < marked->len; i++)
        if (!probe_get_tree(probe, g_array_index(marked, uint64_t, i), &(struct tree){0}))
            probe_release(probe, g_array_index(marked, uint64_t, i));
    return true;
}

bool tracker_adopt(struct tracker *tracker, pid_t pid, GError **error)
{
    struct probe *probe = tracker->probe;
    /* The pids in an earlier agent's events may belong to other processes by now. */
    if (probe_resumed(probe))
        probe_take_events(probe, ignore_event, NULL);
    /* Adoption comes first, or a running task's next child would open a tree of its own. The
     * second round finds what started during the first. */
    if (!probe_resumed(probe) && !adopt_running(probe, pid, error))
        return false;
    if (!pid) {
        probe_match_launches(probe);
        if (!adopt_running(probe, 0, error))
            return false;
    }
    probe_health(probe, &tracker->health);
    tracker->wakeups_made_good = tracker->health.lost_wakeups;
    bool done = reconcile(tracker, error) && tracker_refresh(tracker, NULL, REFRESH_TOTALS, error);
    tracker->earlier_health = tracker->health;
    return done;
}

static void list_tree(struct task *task, void *ids)
{
    g_array_append_val((GArray *)ids, task->tree);
}

static GArray *read_trees(struct tracker *tracker, struct task *only, bool exact_cpu,
                          GError **error)
{
    if (exact_cpu) {
        g_autoptr(GArray) nothing = probe_read_threads(tracker->probe, false, error);
        if (!nothing)
            return NULL;
    }
    /* One task's losses may date from the last event or reading of all. */
    if (!only)
        probe_health(tracker->probe, &tracker->health);
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    if (only)
        list_tree(only, ids);
    else
        tracker_each(tracker, list_tree, ids);
    GArray *trees = probe_read_trees(tracker->probe, ids, error);
    if (trees && !only)
        probe_count_entries(tracker->probe, trees);
    return trees;
}

bool tracker_refresh(struct tracker *tracker, struct task *only, enum refresh what, GError **error)
{
    g_autoptr(GArray) trees = read_trees(tracker, only, what & REFRESH_EXACT_CPU, error);
    for (guint i = 0; trees && i < trees->len; i++) {
        const struct tree *tree = &g_array_index(trees, struct tree, i);
        struct task *task = task_of(tracker, tree->id);
        if (!task || task->ended || !update(task, tree, !(what & REFRESH_EXACT_CPU)))
            continue;
        if (what & REFRESH_PROCESSES) {
            g_autoptr(GArray) spaces = probe_get_spaces(tracker->probe, tree);
            figures_list_processes(task, spaces);
        }
        if (what & REFRESH_JVMS && task->jvms)
            jvms_fill(task->jvms, task->record);
    }
    return trees != NULL;
}

bool tracker_cut_short(struct tracker *tracker, GError **error)
{
    tracker_catch_up(tracker);
    g_autoptr(GArray) trees = read_trees(tracker, NULL, true, error);
    for (guint i = 0; trees && i < trees->len; i++) {
        const struct tree *tree = &g_array_index(trees, struct tree, i);
        struct task *task = task_of(tracker, tree->id);
        if (task && !task->ended)
            end_task(task, tree);
        /* It still has its container if it was waiting for the NodeManager. */
        if (task && task->container)
            hand_over(task);
    }
    return trees != NULL;
}

void tracker_each(struct tracker *tracker, task_callback *visit, void *context)
{
    GHashTableIter cursor;
    g_hash_table_iter_init(&cursor, tracker->tasks);
    for (gpointer task; g_hash_table_iter_next(&cursor, NULL, &task);)
        visit(task, context);
}

unsigned tracker_count(const struct tracker *tracker)
{
    return g_hash_table_size(tracker->tasks);
}

struct task *tracker_find(struct tracker *tracker, pid_t pid)
{
    uint64_t tree = probe_tree_of(tracker->probe, pid);
    struct task *task = task_of(tracker, tree);
    if (tree && !task)
        task = read_label(tracker, tree);
    return task && !task->ended ? task : NULL;
}

void tracker_release(struct tracker *tracker, struct task *task)
{
    if (!task->cut_short)
        probe_release(tracker->probe, task->tree);
    g_hash_table_remove(tracker->tasks, &task->tree);
}
