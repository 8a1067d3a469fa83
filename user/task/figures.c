#include "task/figures.h"

#include <jansson.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static int64_t clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static int64_t bytes_in(int64_t pages)
{
    return MAX(pages, 0) * getpagesize();
}

static const char *boot_id(void)
{
    static char *id;
    if (!id && g_file_get_contents("/proc/sys/kernel/random/boot_id", &id, NULL, NULL))
        g_strchomp(id);
    return id;
}

void figures_begin(struct record *record, const struct label *label)
{
    record_set_text(&record->host, g_get_host_name());
    record_set_text(&record->boot_id, boot_id());
    record->root_pid = label->root.pid;
    record->root_start_ns = label->root.start_ns;
    record->uid = label->root.uid;
    record->start_time = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME) + label->root.start_ns;
}

static void set_cpu(struct record *record, const struct tree *tree, const struct usage *usage)
{
    const struct clocks *all = &usage->all;
    record->cpu_ns = all->cpu_ns;
    /* The kernel samples the two modes at each tick. Like it, scale them to the exact total. */
    double sampled = (double)all->user_ns + (double)all->system_ns;
    double system_share = all->system_ns ? (double)all->system_ns / sampled : 0;
    record->cpu_system_ns = (int64_t)(system_share * (double)all->cpu_ns);
    record->cpu_user_ns = record->cpu_ns - record->cpu_system_ns;
    record->runqueue_wait_ns = all->wait_ns;
    record->context_switches = all->switches;
    if (tree->has_jvm) {
        record->child_cpu_ns = usage->child_cpu_ns;
        record->brief_child_cpu_ns = usage->brief_child_cpu_ns;
    }
}

static void set_peaks(struct record *record, const struct tree *tree)
{
    if (!tree->peak_ns)
        return;
    const struct levels *peak = &tree->peak;
    record->peak_rss_bytes = bytes_in(peak->rss);
    record->peak_vmem_bytes = bytes_in(peak->vmem);
    record->peak_memory_bytes = bytes_in(peak->memory);
    record->peak_shmem_bytes = MIN(bytes_in(peak->shmem), record->peak_memory_bytes);
    int64_t rest = record->peak_memory_bytes - record->peak_shmem_bytes;
    record->peak_file_bytes = MIN(bytes_in(peak->file), rest);
    record->peak_anon_bytes = rest - record->peak_file_bytes;
    record->peak_time = record->start_time + (int64_t)(tree->peak_ns - tree->start_ns);
}

int64_t figures_jvm_lag_ns(const struct task *task, const struct tree *tree,
                           const struct usage *usage)
{
    clockid_t clock;
    if (!task->jvm_pid || !tree->jvm_is_clocked || clock_getcpuclockid(task->jvm_pid, &clock))
        return 0;
    int64_t lag_ns = clock_ns(clock) - (int64_t)usage->jvm_cpu_ns;
    /* More than two steps for each thread means that the pid is another process's by now. */
    return lag_ns > 0 && lag_ns >> (CLOCKED_STEP_SHIFT + 1) < tree->unfinished ? lag_ns : 0;
}

void figures_update(struct task *task, const struct tree *tree, const struct usage *usage,
                    int64_t skips)
{
    struct record *record = task->record;
    record->wall_ns = (tree->end_ns ?: (uint64_t)clock_ns(CLOCK_BOOTTIME)) - tree->start_ns;
    set_cpu(record, tree, usage);
    set_peaks(record, tree);
    record->processes = tree->processes;
    record->threads = tree->threads;
    if (tree->root_ended && WIFEXITED(tree->root_status))
        record->exit_code = WEXITSTATUS(tree->root_status);
    else if (tree->root_ended)
        record->signal = WTERMSIG(tree->root_status);
    record->oom_killed = tree->oom_killed;
    record->lost_events = tree->lost + skips;
    record->partial = tree->adopted || record->lost_events > 0;

    const struct levels *now = tree->end_ns ? &(struct levels){0} : &tree->now;
    task->rss_bytes = bytes_in(now->rss);
    task->memory_bytes = bytes_in(now->memory);
    task->vmem_bytes = bytes_in(now->vmem);
    task->adopted = tree->adopted;
}

static int larger_first(const void *left, const void *right)
{
    const struct holder *a = left, *b = right;
    return (a->memory < b->memory) - (a->memory > b->memory);
}

void figures_name_holders(struct record *record, const struct tree *tree)
{
    if (!tree->peak_ns)
        return;
    struct holder holders[HOLDERS];
    memcpy(holders, tree->holders, sizeof holders);
    qsort(holders, HOLDERS, sizeof *holders, larger_first);
    json_auto_t *list = json_array();
    for (const struct holder *at = holders; at < holders + HOLDERS && at->memory > 0; at++) {
        g_autofree char *comm = g_utf8_make_valid(at->comm, strnlen(at->comm, COMM_BYTES));
        json_array_append_new(list, json_pack("{sIsssI}", "pid", (json_int_t)at->pid, "comm", comm,
                                              "memory_bytes", (json_int_t)bytes_in(at->memory)));
    }
    g_free(record->peak_processes);
    record->peak_processes = json_dumps(list, JSON_COMPACT);
}

void figures_list_processes(struct task *task, const GArray *spaces)
{
    g_array_set_size(task->processes, 0);
    for (guint i = 0; i < spaces->len; i++) {
        const struct space *space = &g_array_index(spaces, struct space, i);
        struct task_process process = {.pid = space->pid,
                                       .parent_pid = space->parent_pid,
                                       .start_ns = space->start_ns,
                                       .rss_bytes = bytes_in(space->rss),
                                       .memory_bytes = bytes_in(space->memory),
                                       .vmem_bytes = bytes_in(space->vmem)};
        memcpy(process.comm, space->comm, COMM_BYTES - 1);
        g_array_append_val(task->processes, process);
    }
}
