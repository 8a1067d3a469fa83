#include "verify/live.h"

#include "cmd/commands.h"
#include "error.h"
#include "hadoop/nodemanager.h"
#include "task/command.h"
#include "verify/comparisons.h"
#include "verify/sample.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* Samples come quickly at first, for short commands, and then once a second. */
enum { FIRST_INTERVAL_MS = 50, LAST_INTERVAL_MS = 1000 };

struct watch {
    GPtrArray *trees; /* of struct checked_tree */
    int64_t start_us, sample_due_ms, poll_due_ms;
    GError *error;
};

static struct watch watch_new(void)
{
    return (struct watch){.trees =
                              g_ptr_array_new_with_free_func((GDestroyNotify)checked_tree_free)};
}

static void watch_clear(struct watch *watch)
{
    g_ptr_array_unref(watch->trees);
    g_clear_error(&watch->error);
}

static int64_t elapsed_ms(struct watch *watch)
{
    watch->start_us = watch->start_us ?: g_get_monotonic_time();
    return (g_get_monotonic_time() - watch->start_us) / 1000;
}

static int64_t next_multiple(int64_t value, int64_t step)
{
    return (value / step + 1) * step;
}

/* Returns the host's process table, or NULL with the watch's error set. */
static GHashTable *take_sample(struct watch *watch, struct tracker *tracker, GPtrArray *trees)
{
    int64_t now = elapsed_ms(watch);
    watch->sample_due_ms =
        MIN(MAX(2 * now, FIRST_INTERVAL_MS), next_multiple(now, LAST_INTERVAL_MS));
    bool polls = now >= watch->poll_due_ms;
    if (polls)
        watch->poll_due_ms = next_multiple(now, POLLER_INTERVAL_MS);
    return sample_trees(tracker, trees, polls, &watch->error);
}

static void print_findings(struct comparison_output *output, const struct checked_tree *tree,
                           const struct findings *findings)
{
    for (enum counter i = 0; i < COUNTERS; i++)
        if (findings->made[i])
            comparison_output_add(output, tree->id, &findings->counters[i]);
}

static int conclude(struct watch *watch, enum format format, GError **error)
{
    if (watch->error) {
        g_propagate_error(error, g_steal_pointer(&watch->error));
        return EXIT_ERROR;
    }
    struct comparison_output *output = comparison_output_open(stdout, format);
    for (unsigned i = 0; i < watch->trees->len; i++) {
        struct checked_tree *tree = watch->trees->pdata[i];
        for (GTreeNode *at = g_tree_node_first(tree->processes); at; at = g_tree_node_next(at))
            print_findings(output, tree, g_tree_node_value(at));
        print_findings(output, tree, &tree->whole);
    }
    return comparison_output_close(output) ? 0 : EXIT_DIFFERS;
}

struct running_watch {
    struct watch watch;
    GHashTable *by_task; /* struct task -> struct checked_tree */
    GPtrArray *live;
};

static void list_if_live(struct task *task, void *context)
{
    struct running_watch *running = context;
    if (task->ended)
        return;
    struct checked_tree *tree = g_hash_table_lookup(running->by_task, task);
    if (!tree) {
        g_ptr_array_add(running->watch.trees, tree = checked_tree_new(task));
        g_hash_table_insert(running->by_task, task, tree);
    }
    g_ptr_array_add(running->live, tree);
}

/* An ended task is never released, so that no other takes its address. */
static void ignore_end(struct task *task G_GNUC_UNUSED, void *context G_GNUC_UNUSED)
{
}

static void set_flag(void *flag)
{
    *(bool *)flag = true;
}

static gboolean do_nothing(void *unused G_GNUC_UNUSED)
{
    return G_SOURCE_REMOVE;
}

static void serve_tracker_for(int64_t milliseconds)
{
    bool over = false;
    g_timeout_add_full(G_PRIORITY_DEFAULT, MAX(milliseconds, 0), do_nothing, &over, set_flag);
    while (!over)
        g_main_context_iteration(NULL, TRUE);
}

static bool require_process(pid_t pid, GError **error)
{
    g_autoptr(GHashTable) host = procfs_scan(error);
    if (!host)
        return false;
    const struct proc_stat *process = process_table_find(host, pid);
    struct proc_stat thread;
    if (!process && procfs_read(pid, &thread))
        return fail(error, "%d is a thread. Give its process: Tgid in /proc/%d/status.", pid, pid);
    if (!process || process->zombie)
        return fail(error, "no process %d is running. Give the pid of a live one.", pid);
    if (process->kernel_thread)
        return fail(error, "%d is a kernel thread. Give the pid of a user process.", pid);
    return true;
}

int verify_running(pid_t pid, const struct probe_options *probe, double seconds, enum format format,
                   GError **error)
{
    if (pid && !require_process(pid, error))
        return EXIT_ERROR;
    /* Grants play no part here. */
    nodemanager_set_url(NULL, "none", NULL, NULL);
    g_autoptr(Tracker) tracker = tracker_new(probe, ignore_end, NULL, error);
    if (!tracker || !tracker_adopt(tracker, pid, error))
        return EXIT_ERROR;

    g_autoptr(GHashTable) by_task = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) live = g_ptr_array_new();
    struct running_watch running = {watch_new(), by_task, live};
    struct watch *watch = &running.watch;
    for (int64_t end_ms = seconds * 1000;;) {
        bool last = elapsed_ms(watch) >= end_ms;
        g_ptr_array_set_size(live, 0);
        tracker_each(tracker, list_if_live, &running);
        if (live->len == 0)
            break;
        g_autoptr(GHashTable) host = take_sample(watch, tracker, live);
        if (!host || last)
            break;
        serve_tracker_for(MIN(watch->sample_due_ms, end_ms) - elapsed_ms(watch));
    }
    if (watch->trees->len == 0 && pid)
        fail(&watch->error, "process %d ended before it was read. Use `verify -- CMD`.", pid);
    else if (watch->trees->len == 0)
        say("no task is running on this node, so nothing was compared.");
    int status = conclude(watch, format, error);
    watch_clear(watch);
    return status;
}

struct command_watch {
    struct watch watch;
    GHashTable *strangers;
};

static void reap_orphans(struct checked_tree *tree, GHashTable *host)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, host);
    for (const struct proc_stat *process; g_hash_table_iter_next(&each, NULL, (void **)&process);) {
        struct rusage usage;
        if (is_inherited_orphan(tree, process) && wait4(process->pid, NULL, WNOHANG, &usage) > 0)
            tree->reaped_orphans_cpu_ns +=
                (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000000 +
                (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000;
    }
}

static void sample_command(struct task *task, bool zombie, void *context)
{
    struct command_watch *command = context;
    struct watch *watch = &command->watch;
    if (watch->error || (!zombie && elapsed_ms(watch) < watch->sample_due_ms))
        return;
    if (watch->trees->len == 0) {
        struct checked_tree *tree = checked_tree_new(task);
        tree->strangers = command->strangers;
        tree->poller.reaper = getpid();
        g_ptr_array_add(watch->trees, tree);
    }
    /* Hadoop is not told of the end in time for one more poll. */
    if (zombie)
        watch->poll_due_ms = INT64_MAX;
    g_autoptr(GHashTable) host = take_sample(watch, task->tracker, watch->trees);
    if (host)
        reap_orphans(watch->trees->pdata[0], host);
}

int verify_command(char **argv, bool verbose, enum format format, GError **error)
{
    g_autoptr(GHashTable) strangers = procfs_scan(error);
    if (!strangers)
        return EXIT_ERROR;
    /* Orphans then come to this process, and their CPU time stays in sight. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    struct command_watch command = {watch_new(), strangers};
    const struct command_run run = {.argv = argv,
                                    .on_sample = sample_command,
                                    .interval_ms = FIRST_INTERVAL_MS,
                                    .context = &command};

    /* Standard output is for the comparisons alone. */
    int data = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    g_autoptr(Record) record = NULL;
    int command_status = command_measure(&run, verbose, &record, error);
    dup2(data, STDOUT_FILENO);
    close(data);

    int status = EXIT_ERROR;
    if (record) {
        if (command_status != 0)
            say("%s ended with status %d.", argv[0], command_status);
        status = conclude(&command.watch, format, error);
    }
    watch_clear(&command.watch);
    return status;
}
