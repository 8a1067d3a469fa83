#include "task/running.h"

#include "error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

struct process {
    pid_t pid, parent;
    uid_t uid;
    unsigned long long start_ticks;
    struct label *label; /* NULL unless it looks like a task */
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

/* By the rules of bpf/launch.h, which cannot read another process's memory. */
static struct label *read_label(struct probe *probe, pid_t pid)
{
    gsize length;
    g_autofree char *environment = read_proc(pid, "environ", &length);
    const char *variable = find_variable(environment, length, probe_variables(probe));
    g_autofree char *arguments = read_proc(pid, "cmdline", &length);
    const char *script = find_script(arguments, length, probe_scripts(probe));
    if (!variable && !script)
        return NULL;
    struct label *label = g_new0(struct label, 1);
    label->revision = 1;
    g_strlcpy(label->variable, variable ?: "", sizeof label->variable);
    g_strlcpy(label->script, script ?: "", sizeof label->script);
    return label;
}

static void free_process(gpointer data)
{
    struct process *process = data;
    g_free(process->label);
    g_free(process);
}

static struct process *read_process(struct probe *probe, pid_t pid)
{
    struct process process = {.pid = pid};
    gsize length;
    g_autofree char *stat = read_proc(pid, "stat", &length);
    g_autofree char *status = read_proc(pid, "status", &length);
    /* A name may hold any character, so count the fields from its end. */
    const char *fields = stat ? strrchr(stat, ')') : NULL;
    const char *uid = status ? strstr(status, "\nUid:") : NULL;
    if (!fields || !uid || sscanf(uid, " Uid: %u", &process.uid) != 1 ||
        sscanf(fields,
               ") %*c %d %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s "
               "%*s %llu",
               &process.parent, &process.start_ticks) != 2)
        return NULL;
    process.label = read_label(probe, pid);
    return g_memdup2(&process, sizeof process);
}

/* The processes that are in no tree yet, by pid. */
static GHashTable *read_processes(struct probe *probe, GError **error)
{
    g_autofree char *own = g_file_read_link("/proc/self", NULL);
    g_autoptr(GDir) folder = g_dir_open("/proc", 0, NULL);
    if (!folder || !own || atoi(own) != getpid()) {
        fail(error, "/proc is not that of this pid namespace. Mount it: mount -t proc proc /proc");
        return NULL;
    }
    GHashTable *processes = g_hash_table_new_full(NULL, NULL, NULL, free_process);
    for (const char *name; (name = g_dir_read_name(folder));) {
        pid_t pid = atoi(name);
        struct process *process = pid > 0 && pid != getpid() && !probe_tree_of(probe, pid)
                                      ? read_process(probe, pid)
                                      : NULL;
        if (process)
            g_hash_table_insert(processes, GINT_TO_POINTER(pid), process);
    }
    return processes;
}

static bool is_outermost(GHashTable *processes, const struct process *process)
{
    /* Pids that were reused while the list was read could make a loop. */
    for (guint depth = g_hash_table_size(processes); depth > 0; depth--) {
        process = g_hash_table_lookup(processes, GINT_TO_POINTER(process->parent));
        if (!process || process->label)
            break;
    }
    return !process;
}

static int older_first(gconstpointer left, gconstpointer right)
{
    const struct process *a = left, *b = right;
    if (a->start_ticks != b->start_ticks)
        return a->start_ticks < b->start_ticks ? -1 : 1;
    return a->pid - b->pid;
}

/* Under LinuxContainerExecutor a root has only its script, in a folder named for the container. */
static char *task_name(const struct process *process)
{
    const char *equals = strchr(process->label->variable, '=');
    g_autofree char *folder = g_path_get_dirname(process->label->script);
    g_autofree char *name = equals ? g_strdup(equals + 1) : g_path_get_basename(folder);
    return g_strdup_printf("%u %s", process->uid, name);
}

struct root {
    uint64_t tree;
    pid_t parent;
};

static void mark_process(struct probe *probe, const struct process *process, GHashTable *roots,
                         GArray *marked)
{
    int pidfd = (int)syscall(SYS_pidfd_open, process->pid, 0);
    if (pidfd < 0)
        return;
    g_autofree char *name = task_name(process);
    const struct root *root = g_hash_table_lookup(roots, name);
    /* An orphan has its task's name and a new parent. A second launch has the same parent. */
    if (root && (root->parent != process->parent || process->parent == 1)) {
        probe_mark_stray(probe, pidfd, root->tree);
    } else {
        struct root made = {probe_mark_root(probe, pidfd, process->label), process->parent};
        if (made.tree) {
            g_array_append_val(marked, made.tree);
            g_hash_table_insert(roots, g_steal_pointer(&name), g_memdup2(&made, sizeof made));
        }
    }
    close(pidfd);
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
    g_autoptr(GHashTable) processes = read_processes(probe, error);
    if (!processes)
        return false;
    g_autoptr(GHashTable) roots = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GList) by_age = g_list_sort(g_hash_table_get_values(processes), older_first);
    for (const GList *at = by_age; at; at = at->next) {
        const struct process *process = at->data;
        if (process->label && is_outermost(processes, process))
            mark_process(probe, process, roots, marked);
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
