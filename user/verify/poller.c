#include "verify/poller.h"

/* Hadoop hangs an orphan under its session's leader. A container's root leads its own session, so
 * a root that does not is taken to. */
static int parent_for_hadoop(const struct poller *poller, const struct proc_stat *root,
                             const struct proc_stat *process)
{
    if (process->parent != poller->reaper)
        return process->parent;
    bool roots_own = root->session == root->pid || root->parent == poller->reaper;
    if (process->session == root->session && roots_own)
        return root->pid;
    return process->session == process->pid ? 0 : process->session;
}

static bool in_tree(const struct poller *poller, GHashTable *host, const struct proc_stat *root,
                    const struct proc_stat *process)
{
    /* A table is not read at one instant, so reused pids could form a loop. */
    for (unsigned steps = g_hash_table_size(host); process && steps > 0; steps--) {
        /* Hadoop parses only the first line of the file. */
        if (strchr(process->comm, '\n'))
            return false;
        if (process == root)
            return true;
        process = process_table_find(host, parent_for_hadoop(poller, root, process));
    }
    return false;
}

void poller_poll(struct poller *poller, GHashTable *host)
{
    const struct proc_stat *root = process_table_find(host, poller->root), *process;
    GHashTable *tree = process_table_new();
    int64_t rss_bytes = 0, vmem_bytes = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, host);
    while (root && g_hash_table_iter_next(&each, NULL, (void **)&process)) {
        if (!in_tree(poller, host, root, process))
            continue;
        const struct proc_stat *earlier =
            poller->last ? process_table_find(poller->last, process->pid) : NULL;
        poller->cpu_ns += process->cpu_ns - (earlier ? earlier->cpu_ns : 0);
        rss_bytes += process->rss_bytes;
        vmem_bytes += process->vmem_bytes;
        process_table_add(tree, process);
    }
    poller->peak_rss_bytes = MAX(poller->peak_rss_bytes, rss_bytes);
    poller->peak_vmem_bytes = MAX(poller->peak_vmem_bytes, vmem_bytes);
    poller_clear(poller);
    poller->last = tree;
}

void poller_clear(struct poller *poller)
{
    g_clear_pointer(&poller->last, g_hash_table_unref);
}
