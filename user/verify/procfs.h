/* Processes as /proc/PID/stat shows them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct proc_stat {
    int pid, parent, session, threads;
    int64_t start_ticks; /* tells a process from a later one with its pid */
    int64_t cpu_ns;
    int64_t reaped_cpu_ns; /* of the descendants that it has waited for */
    int64_t rss_bytes, vmem_bytes;
    bool zombie, kernel_thread;
    bool discards_children; /* it ignores SIGCHLD, so their CPU time is added nowhere */
    char comm[16];          /* untrusted bytes, NUL-ended */
};

/* The length of the ticks in which procfs counts CPU time. */
int64_t procfs_tick_ns(void);

bool procfs_parse(const char *text, struct proc_stat *stat);

/* False if there is no such process. */
bool procfs_read(int pid, struct proc_stat *stat);

/* Reads the same process again. False if it has gone. */
bool procfs_reread(const struct proc_stat *earlier, struct proc_stat *stat);

/* A table from GINT_TO_POINTER(pid) to struct proc_stat, which it owns. */
GHashTable *process_table_new(void);
void process_table_add(GHashTable *table, const struct proc_stat *stat);
struct proc_stat *process_table_find(GHashTable *table, int pid);

/* A process table of the whole host. */
GHashTable *procfs_scan(GError **error);
