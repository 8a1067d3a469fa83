#include "verify/sample.h"

#include <linux/kcmp.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Memory can rise and fall back between two readings, so a difference must show this many times
 * running before it counts. */
enum { ATTEMPTS = 8, PAUSE_US = 2000 };

/* One counter through the attempts of one sample. */
struct trial {
    struct comparison comparison;
    int differences;
    bool agreed;
};

struct member {
    struct proc_stat scanned, before, after;
    bool in_before, in_after;
    bool uses_parents_memory; /* between vfork and exec */
    struct trial trials[PROCESS_COUNTERS];
};

struct sampled_tree {
    struct checked_tree *checked;
    GArray *members;
    int64_t processes_before_scan;
    struct trial trials[COUNTERS];
};

struct sample {
    struct tracker *tracker;
    struct precision precision;
    int64_t start_us;
    struct sampled_tree *trees;
    unsigned tree_count;
    bool doubt; /* this attempt left something unsettled */
};

#define EACH_TREE(tree, sample)                       \
    for (struct sampled_tree *tree = (sample)->trees; \
         tree < (sample)->trees + (sample)->tree_count; tree++)
#define EACH_MEMBER(each, tree)                                          \
    for (struct member *each = (struct member *)(tree)->members->data,   \
                       *end = each ? each + (tree)->members->len : NULL; \
         each != end; each++)

static int compare_pids(const void *one, const void *other, void *unused G_GNUC_UNUSED)
{
    return GPOINTER_TO_INT(one) - GPOINTER_TO_INT(other);
}

struct checked_tree *checked_tree_new(struct task *task)
{
    struct checked_tree *tree = g_new0(struct checked_tree, 1);
    tree->task = task;
    tree->poller = (struct poller){.root = task->record->root_pid, .reaper = 1};
    tree->processes = g_tree_new_full(compare_pids, NULL, NULL, g_free);
    return tree;
}

void checked_tree_free(struct checked_tree *tree)
{
    poller_clear(&tree->poller);
    g_tree_unref(tree->processes);
    g_free(tree->id);
    g_free(tree);
}

bool is_inherited_orphan(const struct checked_tree *tree, const struct proc_stat *process)
{
    return tree->strangers && process->parent == tree->poller.reaper &&
           process->pid != tree->poller.root && !process_table_find(tree->strangers, process->pid);
}

/* A process belongs to the tree in which the kernel side has it or its nearest ancestor. So one
 * that the kernel side has missed is still compared. */
static bool find_members(struct sample *sample, GHashTable *host, GError **error)
{
    g_autoptr(GArray) readings = probe_read_processes(tracker_probe(sample->tracker), error);
    if (!readings)
        return false;
    g_autoptr(GHashTable) by_id = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GHashTable) by_pid = g_hash_table_new(NULL, NULL);
    EACH_TREE(tree, sample)
    {
        const struct checked_tree *checked = tree->checked;
        g_hash_table_insert(by_id, &checked->task->tree, tree);
        const struct proc_stat *root = process_table_find(host, checked->poller.root);
        int64_t start_ticks = checked->task->record->root_start_ns / sample->precision.tick_ns;
        if (root && (checked->strangers || root->start_ticks == start_ticks))
            g_hash_table_insert(by_pid, GINT_TO_POINTER(root->pid), tree);
    }
    for (unsigned i = 0; i < readings->len; i++) {
        struct process_reading *reading = &g_array_index(readings, struct process_reading, i);
        g_hash_table_insert(by_pid, GINT_TO_POINTER(reading->pid),
                            g_hash_table_lookup(by_id, &reading->tree));
    }

    GHashTableIter each;
    g_hash_table_iter_init(&each, host);
    for (const struct proc_stat *process; g_hash_table_iter_next(&each, NULL, (void **)&process);) {
        struct sampled_tree *tree = NULL;
        const struct proc_stat *elder = process;
        for (unsigned steps = g_hash_table_size(host); elder && !tree && steps > 0; steps--) {
            tree = is_inherited_orphan(sample->trees->checked, elder)
                       ? sample->trees
                       : g_hash_table_lookup(by_pid, GINT_TO_POINTER(elder->pid));
            elder = process_table_find(host, elder->parent);
        }
        if (tree)
            g_array_append_vals(tree->members, &(struct member){.scanned = *process}, 1);
    }
    return true;
}

static void attempt(struct sample *sample, struct trial *trial, struct comparison comparison)
{
    if (trial->agreed)
        return;
    if (trial->differences > 0 &&
        (comparison.counter == COUNTER_RSS || comparison.counter == COUNTER_VMEM)) {
        comparison.low = MIN(comparison.low, trial->comparison.low);
        comparison.high = MAX(comparison.high, trial->comparison.high);
    }
    trial->comparison = comparison;
    trial->agreed = comparison_agrees(&comparison);
    trial->differences += !trial->agreed;
    sample->doubt |= !trial->agreed;
}

static bool stayed_alive(const struct member *member)
{
    return member->in_before && member->in_after && member->after.vmem_bytes > 0;
}

/* `reading` is NULL if the kernel side does not have the process. */
static void compare_process(struct sample *sample, struct member *member,
                            const struct process_reading *reading)
{
    const struct proc_stat *before = &member->before, *after = &member->after;
    const struct {
        int64_t kernel, before, after, tolerance;
    } counters[] = {
        [COUNTER_CPU] = {reading ? reading->cpu_ns : UNKNOWN, before->cpu_ns, after->cpu_ns,
                         cpu_tolerance(&sample->precision, 2, after->threads)},
        [COUNTER_RSS] = {reading ? reading->rss_bytes : UNKNOWN, before->rss_bytes,
                         after->rss_bytes, rss_tolerance(&sample->precision)},
        [COUNTER_VMEM] = {reading ? reading->vmem_bytes : UNKNOWN, before->vmem_bytes,
                          after->vmem_bytes, 0},
    };
    for (enum counter i = 0; i < PROCESS_COUNTERS; i++) {
        struct comparison comparison = {
            .counter = i,
            .pid = after->pid,
            .kernel = counters[i].kernel,
            .low = MIN(counters[i].before, counters[i].after),
            .high = MAX(counters[i].before, counters[i].after),
            .tolerance = counters[i].tolerance,
            .hadoop = UNKNOWN,
        };
        memcpy(comparison.comm, after->comm, sizeof comparison.comm);
        attempt(sample, &member->trials[i], comparison);
    }
}

static int64_t cpu_with_reaped(const struct proc_stat *stat)
{
    return stat->cpu_ns + stat->reaped_cpu_ns;
}

static void compare_tree_cpu(struct sample *sample, struct sampled_tree *tree)
{
    struct checked_tree *checked = tree->checked;
    const struct record *record = checked->task->record;
    struct comparison cpu = {.counter = COUNTER_CPU, .pid = UNKNOWN, .kernel = record->cpu_ns};
    cpu.hadoop = checked->poller.cpu_ns;
    cpu.low = cpu.high = checked->reaped_orphans_cpu_ns;
    int64_t present = 0, threads = 0;
    EACH_MEMBER(member, tree)
    {
        /* One that was reaped meanwhile may be in its parent's figure, or not yet. */
        if (member->in_before && member->in_after) {
            cpu.low += cpu_with_reaped(&member->before);
            cpu.high += cpu_with_reaped(&member->after);
            present++;
            threads += member->after.threads;
            checked->discards_children |= member->after.discards_children;
        } else if (member->in_before) {
            cpu.high += cpu_with_reaped(&member->before);
        }
    }
    /* Processes that began or ended during this sample may have used every CPU unread. */
    if (present != tree->members->len || record->processes != tree->processes_before_scan)
        cpu.unread = (g_get_monotonic_time() - sample->start_us) * 1000 * sample->precision.cpus;
    /* An ending thread's time goes to its process before its last stretch is added to it. */
    int64_t ended_threads = (record->threads - record->processes) - (threads - present);
    cpu.unread += MAX(ended_threads, 0) * sample->precision.jiffy_ns;
    cpu.tolerance = cpu_tolerance(&sample->precision, 4 * present, threads) + cpu.high / 1000;
    if (record->processes > present && (!checked->strangers || checked->discards_children))
        cpu.unseen = "procfs loses the CPU of a process that no member waits for";
    if (present > 0)
        attempt(sample, &tree->trials[COUNTER_CPU], cpu);
}

static void compare_tree_peaks(struct sample *sample, struct sampled_tree *tree)
{
    const struct record *record = tree->checked->task->record;
    struct comparison rss = {.pid = UNKNOWN, .unseen = "procfs is sampled, and can miss a peak"};
    struct comparison vmem = rss;
    EACH_MEMBER(member, tree)
    {
        if (!stayed_alive(member) || member->uses_parents_memory)
            continue;
        rss.low = rss.high += MIN(member->before.rss_bytes, member->after.rss_bytes);
        vmem.low = vmem.high += MIN(member->before.vmem_bytes, member->after.vmem_bytes);
        rss.tolerance += rss_tolerance(&sample->precision);
    }
    rss.counter = COUNTER_PEAK_RSS;
    rss.kernel = record->peak_rss_bytes;
    rss.hadoop = tree->checked->poller.peak_rss_bytes;
    vmem.counter = COUNTER_PEAK_VMEM;
    vmem.hadoop = tree->checked->poller.peak_vmem_bytes;
    vmem.kernel = record->peak_vmem_bytes;
    attempt(sample, &tree->trials[rss.counter], rss);
    attempt(sample, &tree->trials[vmem.counter], vmem);
}

static bool bracket_and_compare(struct sample *sample, GError **error)
{
    EACH_TREE(tree, sample)
    EACH_MEMBER(member, tree)
    {
        const struct proc_stat *process = &member->scanned;
        member->uses_parents_memory =
            syscall(SYS_kcmp, process->pid, process->parent, KCMP_VM, 0, 0) == 0;
        member->in_before = procfs_reread(process, &member->before);
    }
    g_autoptr(GArray) readings = probe_read_processes(tracker_probe(sample->tracker), error);
    if (!readings || !tracker_refresh(sample->tracker, NULL, REFRESH_EXACT_CPU, error))
        return false;
    EACH_TREE(tree, sample)
    EACH_MEMBER(member, tree)
    member->in_after = procfs_reread(&member->scanned, &member->after);

    g_autoptr(GHashTable) by_pid = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < readings->len; i++) {
        struct process_reading *reading = &g_array_index(readings, struct process_reading, i);
        g_hash_table_insert(by_pid, GINT_TO_POINTER(reading->pid), reading);
    }
    sample->doubt = false;
    EACH_TREE(tree, sample)
    {
        EACH_MEMBER(member, tree)
        if (stayed_alive(member))
            compare_process(sample, member,
                            g_hash_table_lookup(by_pid, GINT_TO_POINTER(member->after.pid)));
        compare_tree_cpu(sample, tree);
        compare_tree_peaks(sample, tree);
    }
    return true;
}

static void keep(struct findings *findings, const struct trial *trial)
{
    struct comparison latest = trial->comparison, *kept = &findings->counters[latest.counter];
    bool *made = &findings->made[latest.counter];
    if ((!trial->agreed && trial->differences < ATTEMPTS) || (*made && !comparison_agrees(kept)))
        return;
    if (trial->agreed && latest.counter >= COUNTER_PEAK_RSS && kept->low > latest.low) {
        latest.low = latest.high = kept->low;
        latest.tolerance = kept->tolerance;
    }
    *kept = latest;
    *made = true;
}

static void keep_findings(struct sampled_tree *tree)
{
    struct checked_tree *checked = tree->checked;
    record_set_text(&checked->id, checked->task->record->id);
    for (enum counter i = 0; i < COUNTERS; i++)
        keep(&checked->whole, &tree->trials[i]);
    EACH_MEMBER(member, tree)
    {
        void *pid = GINT_TO_POINTER(member->scanned.pid);
        struct findings *findings = g_tree_lookup(checked->processes, pid);
        if (!findings)
            g_tree_insert(checked->processes, pid, findings = g_new0(struct findings, 1));
        for (enum counter i = 0; i < PROCESS_COUNTERS; i++)
            keep(findings, &member->trials[i]);
    }
}

static bool compare_until_settled(struct sample *sample, GError **error)
{
    for (int i = 0; i < ATTEMPTS; i++) {
        if (!bracket_and_compare(sample, error))
            return false;
        if (!sample->doubt)
            break;
        g_usleep(PAUSE_US);
    }
    EACH_TREE(tree, sample)
    keep_findings(tree);
    return true;
}

GHashTable *sample_trees(struct tracker *tracker, GPtrArray *trees, bool polls, GError **error)
{
    struct sample sample = {.tracker = tracker,
                            .precision = precision_of_host(),
                            .start_us = g_get_monotonic_time(),
                            .tree_count = trees->len};
    if (!tracker_refresh(tracker, NULL, REFRESH_TOTALS, error))
        return NULL;
    g_autoptr(GHashTable) host = procfs_scan(error);
    if (!host || trees->len == 0)
        return g_steal_pointer(&host);

    sample.trees = g_new0(struct sampled_tree, trees->len);
    for (unsigned i = 0; i < trees->len; i++) {
        struct checked_tree *checked = sample.trees[i].checked = trees->pdata[i];
        sample.trees[i].processes_before_scan = checked->task->record->processes;
        if (polls)
            poller_poll(&checked->poller, host);
        sample.trees[i].members = g_array_new(FALSE, FALSE, sizeof(struct member));
    }
    bool sampled = find_members(&sample, host, error) && compare_until_settled(&sample, error);
    EACH_TREE(tree, &sample)
    g_array_unref(tree->members);
    g_free(sample.trees);
    return sampled ? g_steal_pointer(&host) : NULL;
}
