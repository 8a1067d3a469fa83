#include "task/running.h"

#include "error.h"
#include "verify/procfs.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A process that is in no tree and looks like a task. */
struct candidate {
    const struct proc_stat *stat;
    struct label label;
};

/* The file's bytes, with a NUL after them; NULL if the process has gone. */
static char *read_proc(pid_t pid, const char *name, gsize *length)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *bytes = NULL;
    *length = 0;
    g_file_get_contents(path, &bytes, length, NULL);
    return bytes;
}

static const char *find_variable(const char *environment, gsize length, char *const *prefixes)
{
    for (gsize at = 0; at < length; at += strlen(environment + at) + 1)
        for (char *const *prefix = prefixes; *prefix; prefix++)
            if (g_str_has_prefix(environment + at, *prefix) && environment[at + strlen(*prefix)])
                return environment + at;
    return NULL;
}

static const char *find_script(const char *arguments, gsize length, char *const *endings)
{
    if (!length || strlen(arguments) + 1 >= length || !g_str_has_suffix(arguments, "sh"))
        return NULL;
    const char *script = arguments + strlen(arguments) + 1;
    for (char *const *ending = endings; *ending; ending++)
        if (g_str_has_suffix(script, *ending))
            return script;
    return NULL;
}

/* A leader that has left shows no memory, but its other threads do. */
static pid_t live_thread(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
    for (const char *name; threads && (name = g_dir_read_name(threads));)
        if (atoi(name) != pid)
            return atoi(name);
    return pid;
}

/* By the rules of bpf/launch.h, which cannot read another process's memory. */
static struct candidate *read_candidate(struct probe *probe, const struct proc_stat *stat)
{
    if (stat->kernel_thread || stat->pid == getpid() || probe_tree_of(probe, stat->pid))
        return NULL;
    gsize length;
    pid_t pid = stat->pid;
    g_autofree char *environment = read_proc(pid, "environ", &length);
    if (!length && stat->threads > 1) {
        pid = live_thread(pid);
        g_free(environment);
        environment = read_proc(pid, "environ", &length);
    }
    const char *variable = find_variable(environment, length, probe_variables(probe));
    g_autofree char *arguments = read_proc(pid, "cmdline", &length);
    const char *script = find_script(arguments, length, probe_scripts(probe));
    if (!variable && !script)
        return NULL;
    struct candidate *candidate = g_new0(struct candidate, 1);
    candidate->stat = stat;
    candidate->label.revision = 1;
    g_strlcpy(candidate->label.variable, variable ?: "", sizeof candidate->label.variable);
    g_strlcpy(candidate->label.script, script ?: "", sizeof candidate->label.script);
    return candidate;
}

/* By pid. */
static GHashTable *read_candidates(struct probe *probe, GHashTable *processes)
{
    GHashTable *candidates = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    GHashTableIter cursor;
    g_hash_table_iter_init(&cursor, processes);
    for (gpointer pid, stat; g_hash_table_iter_next(&cursor, &pid, &stat);) {
        struct candidate *candidate = read_candidate(probe, stat);
        if (candidate)
            g_hash_table_insert(candidates, pid, candidate);
    }
    return candidates;
}

static bool is_outermost(GHashTable *processes, GHashTable *candidates,
                         const struct proc_stat *stat)
{
    /* Pids that were reused while the list was read could make a loop. */
    for (guint depth = g_hash_table_size(processes); stat && depth > 0; depth--) {
        if (g_hash_table_contains(candidates, GINT_TO_POINTER(stat->parent)))
            return false;
        stat = process_table_find(processes, stat->parent);
    }
    return true;
}

static int older_first(gconstpointer left, gconstpointer right)
{
    const struct proc_stat *a = ((const struct candidate *)left)->stat;
    const struct proc_stat *b = ((const struct candidate *)right)->stat;
    if (a->start_ticks != b->start_ticks)
        return a->start_ticks < b->start_ticks ? -1 : 1;
    return a->pid - b->pid;
}

/* The real uid and the task's id. Under LinuxContainerExecutor a root has only its script, in a
 * folder named for the container. */
static char *task_name(const struct candidate *candidate)
{
    gsize length;
    g_autofree char *status = read_proc(candidate->stat->pid, "status", &length);
    const char *uid = status ? strstr(status, "\nUid:") : NULL;
    const char *equals = strchr(candidate->label.variable, '=');
    g_autofree char *folder = g_path_get_dirname(candidate->label.script);
    g_autofree char *name = equals ? g_strdup(equals + 1) : g_path_get_basename(folder);
    return g_strdup_printf("%ld %s", uid ? strtol(uid + strlen("\nUid:"), NULL, 10) : -1, name);
}

struct root {
    uint64_t tree;
    pid_t parent;
};

static void mark_candidate(struct probe *probe, const struct candidate *candidate, int pidfd,
                           GHashTable *roots, GArray *marked)
{
    g_autofree char *name = task_name(candidate);
    const struct root *root = g_hash_table_lookup(roots, name);
    pid_t parent = candidate->stat->parent;
    /* An orphan has its task's name and a new parent. A second launch has the same parent. */
    if (root && (root->parent != parent || parent == 1)) {
        probe_mark_stray(probe, pidfd, root->tree);
        return;
    }
    struct root made = {probe_mark_root(probe, pidfd, &candidate->label), parent};
    if (made.tree) {
        g_array_append_val(marked, made.tree);
        g_hash_table_insert(roots, g_steal_pointer(&name), g_memdup2(&made, sizeof made));
    }
}

static bool mark_one(struct probe *probe, pid_t pid, GArray *marked, GError **error)
{
    int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (pidfd < 0)
        return fail(error,
                    "there is no process %d. Give the pid of a running process, not of a "
                    "thread.",
                    pid);
    uint64_t tree = probe_mark_root(probe, pidfd, &(struct label){.revision = 1});
    close(pidfd);
    if (tree)
        g_array_append_val(marked, tree);
    return true;
}

bool running_mark(struct probe *probe, pid_t pid, GArray *marked, GError **error)
{
    if (pid)
        return mark_one(probe, pid, marked, error);
    g_autofree char *own = g_file_read_link("/proc/self", NULL);
    if (!own || strtol(own, NULL, 10) != getpid())
        return fail(error, "/proc is not this pid namespace's. Mount it: mount -t proc proc /proc");
    g_autoptr(GHashTable) processes = procfs_scan(error);
    if (!processes)
        return false;
    g_autoptr(GHashTable) candidates = read_candidates(probe, processes);
    g_autoptr(GHashTable) roots = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GList) by_age = g_list_sort(g_hash_table_get_values(candidates), older_first);
    for (const GList *at = by_age; at; at = at->next) {
        const struct candidate *candidate = at->data;
        int pidfd = (int)syscall(SYS_pidfd_open, candidate->stat->pid, 0);
        if (pidfd < 0)
            continue;
        /* Rereading shows that the pid was still this process's when it was opened. */
        if (is_outermost(processes, candidates, candidate->stat) &&
            procfs_reread(candidate->stat, &(struct proc_stat){0}))
            mark_candidate(probe, candidate, pidfd, roots, marked);
        close(pidfd);
    }
    return true;
}

void running_label_jvm(struct label *label, const struct process_ids *jvm)
{
    gsize length;
    g_autofree char *arguments = read_proc((pid_t)jvm->pid, "cmdline", &length);
    label->argument_bytes = MIN(length, sizeof label->arguments);
    label->arguments_cut = length > label->argument_bytes;
    if (length)
        memcpy(label->arguments, arguments + length - label->argument_bytes, label->argument_bytes);
    label->jvm = *jvm;
    label->has_jvm = true;
}
