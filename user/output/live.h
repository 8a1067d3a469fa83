/* The rows that the agent serves about running tasks, and that `top` shows. */
#pragma once

#include "field.h"

#include <glib.h>

/* A task is near its limit when its RSS reaches this share of its grant. */
enum { NEAR_LIMIT_PERCENT = 90 };

struct live_task {
    char *id, *kind, *user, *queue, *job_id, *job_name;
    int64_t root_pid, root_start_ns, uid, wall_ns, cpu_ns;
    double cpu_percent; /* of one core; the agent gives the mean over the task's life */
    int64_t memory_bytes, rss_bytes, peak_memory_bytes, granted_mb;
    int64_t grant_estimated;
    double grant_percent; /* RSS against the grant, as the NodeManager judges it */
    int64_t gc_time_ms;
};

struct live_process {
    int64_t pid, parent_pid, cpu_ns, memory_bytes, rss_bytes, vmem_bytes;
    char *comm;
};

struct live_layout {
    const struct field *fields;
    size_t field_count;
    size_t main_field_count;  /* the first fields, which even a narrow screen shows */
    size_t table_field_count; /* those that a printed table shows */
    size_t row_bytes;
    GDestroyNotify free_row; /* for a row that owns its text */
};

extern const struct live_layout live_tasks, live_processes;

/* 100 * part / (whole * unit) to two decimal places, or NAN if either is unknown. */
double live_percent(int64_t part, int64_t whole, double unit);
