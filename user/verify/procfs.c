#include "verify/procfs.h"

#include "error.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

/* Numbered as in proc(5). */
enum stat_field {
    STAT_STATE = 3,
    STAT_PARENT = 4,
    STAT_SESSION = 6,
    STAT_FLAGS = 9,
    STAT_USER_TICKS = 14,
    STAT_SYSTEM_TICKS = 15,
    STAT_REAPED_USER_TICKS = 16,
    STAT_REAPED_SYSTEM_TICKS = 17,
    STAT_THREADS = 20,
    STAT_START_TICKS = 22,
    STAT_VIRTUAL_BYTES = 23,
    STAT_RSS_PAGES = 24,
    STAT_IGNORED_SIGNALS = 33,
};

enum { PF_KTHREAD = 0x00200000 };

int64_t procfs_tick_ns(void)
{
    return 1000000000 / sysconf(_SC_CLK_TCK);
}

bool procfs_parse(const char *text, struct proc_stat *stat)
{
    /* A name may hold any byte but NUL. Nothing after it holds a parenthesis. */
    const char *opening = strchr(text, '('), *closing = strrchr(text, ')');
    if (!opening || !closing || closing < opening || closing[1] != ' ' || !closing[2])
        return false;
    char state = closing[2];

    uint64_t fields[STAT_IGNORED_SIGNALS + 1];
    const char *at = closing + 3;
    for (size_t i = STAT_STATE + 1; i < G_N_ELEMENTS(fields); i++) {
        char *end;
        fields[i] = g_ascii_strtoull(at, &end, 10);
        if (end == at)
            return false;
        at = end;
    }
    uint64_t tick = procfs_tick_ns();
    *stat = (struct proc_stat){
        .pid = g_ascii_strtoll(text, NULL, 10),
        .parent = fields[STAT_PARENT],
        .session = fields[STAT_SESSION],
        .threads = fields[STAT_THREADS],
        .start_ticks = fields[STAT_START_TICKS],
        .cpu_ns = (fields[STAT_USER_TICKS] + fields[STAT_SYSTEM_TICKS]) * tick,
        .reaped_cpu_ns = (fields[STAT_REAPED_USER_TICKS] + fields[STAT_REAPED_SYSTEM_TICKS]) * tick,
        .rss_bytes = fields[STAT_RSS_PAGES] * getpagesize(),
        .vmem_bytes = fields[STAT_VIRTUAL_BYTES],
        .zombie = state == 'Z' || state == 'X',
        .kernel_thread = fields[STAT_FLAGS] & PF_KTHREAD,
        .discards_children = fields[STAT_IGNORED_SIGNALS] & 1U << (SIGCHLD - 1),
    };
    memcpy(stat->comm, opening + 1, MIN((size_t)(closing - opening - 1), sizeof stat->comm - 1));
    return true;
}

static bool read_stat(const char *folder, const char *id, struct proc_stat *stat)
{
    g_autofree char *path = g_build_filename(folder, id, "stat", NULL);
    g_autofree char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) && procfs_parse(text, stat);
}

/* A process whose first thread has ended shows as a zombie with no memory, while it runs on. */
static void read_surviving_thread(struct proc_stat *stat)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/task", stat->pid);
    g_autoptr(GDir) threads = g_dir_open(folder, 0, NULL);
    for (const char *id; threads && stat->zombie && (id = g_dir_read_name(threads));) {
        struct proc_stat thread;
        if (read_stat(folder, id, &thread) && thread.vmem_bytes > 0) {
            stat->rss_bytes = thread.rss_bytes;
            stat->vmem_bytes = thread.vmem_bytes;
            stat->zombie = false;
        }
    }
}

bool procfs_read(int pid, struct proc_stat *stat)
{
    char id[16];
    snprintf(id, sizeof id, "%d", pid);
    /* One that is being reaped shows no threads, and zeros for its times. */
    if (!read_stat("/proc", id, stat) || stat->threads == 0)
        return false;
    if (stat->zombie && stat->threads > 1)
        read_surviving_thread(stat);
    return true;
}

bool procfs_reread(const struct proc_stat *earlier, struct proc_stat *stat)
{
    return procfs_read(earlier->pid, stat) && stat->start_ticks == earlier->start_ticks;
}

GHashTable *process_table_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

void process_table_add(GHashTable *table, const struct proc_stat *stat)
{
    g_hash_table_insert(table, GINT_TO_POINTER(stat->pid), g_memdup2(stat, sizeof *stat));
}

struct proc_stat *process_table_find(GHashTable *table, int pid)
{
    return g_hash_table_lookup(table, GINT_TO_POINTER(pid));
}

GHashTable *procfs_scan(GError **error)
{
    g_autoptr(GHashTable) table = process_table_new();
    g_autoptr(GDir) folder = g_dir_open("/proc", 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        struct proc_stat stat;
        if (g_ascii_isdigit(*name) && procfs_read(g_ascii_strtoll(name, NULL, 10), &stat))
            process_table_add(table, &stat);
    }
    if (process_table_find(table, getpid()))
        return g_steal_pointer(&table);
    fail(error, "/proc does not show this process. Mount procfs for this pid namespace there.");
    return NULL;
}
