#include "output/live.h"

#include <math.h>

#define TASK(member, type, heading) FIELD(struct live_task, member, type, heading)
static const struct field task_fields[] = {
    TASK(id, TEXT, "ID"),
    TASK(kind, TEXT, "KIND"),
    TASK(user, TEXT, "USER"),
    TASK(cpu_percent, REAL, "CPU%"),
    TASK(memory_bytes, BYTES, "MEMORY"),
    TASK(granted_mb, MEGABYTES, "GRANTED"),
    TASK(grant_percent, REAL, "GRANT%"),
    TASK(peak_memory_bytes, BYTES, "PEAK"),
    TASK(gc_time_ms, MILLIS, "GC"),
    TASK(cpu_ns, NANOS, "CPU"),
    TASK(wall_ns, NANOS, "WALL"),
    TASK(root_pid, COUNT, "PID"),
    TASK(grant_estimated, FLAG, "ESTIMATED"),
    TASK(rss_bytes, BYTES, "RSS"),
    TASK(queue, TEXT, "QUEUE"),
    TASK(job_id, TEXT, "JOB"),
    TASK(job_name, TEXT, "JOB NAME"),
    TASK(uid, COUNT, "UID"),
    TASK(root_start_ns, NANOS, "SINCE BOOT"),
};

#define PROCESS(member, type, heading) FIELD(struct live_process, member, type, heading)
static const struct field process_fields[] = {
    PROCESS(comm, TEXT, "PROGRAM"),         PROCESS(pid, COUNT, "PID"),
    PROCESS(parent_pid, COUNT, "PARENT"),   PROCESS(cpu_ns, NANOS, "CPU"),
    PROCESS(memory_bytes, BYTES, "MEMORY"), PROCESS(rss_bytes, BYTES, "RSS"),
    PROCESS(vmem_bytes, BYTES, "VIRTUAL"),
};

static void free_row(const struct live_layout *layout, void *row)
{
    for (size_t i = 0; i < layout->field_count; i++)
        if (field_is_text(&layout->fields[i]))
            g_free(FIELD_VALUE(char *, &layout->fields[i], row));
    g_free(row);
}

static void free_task(void *row)
{
    free_row(&live_tasks, row);
}

static void free_process(void *row)
{
    free_row(&live_processes, row);
}

const struct live_layout live_tasks = {
    .fields = task_fields,
    .field_count = G_N_ELEMENTS(task_fields),
    .main_field_count = 9,
    .table_field_count = 13,
    .row_bytes = sizeof(struct live_task),
    .free_row = free_task,
};

const struct live_layout live_processes = {
    .fields = process_fields,
    .field_count = G_N_ELEMENTS(process_fields),
    .main_field_count = G_N_ELEMENTS(process_fields),
    .table_field_count = G_N_ELEMENTS(process_fields),
    .row_bytes = sizeof(struct live_process),
    .free_row = free_process,
};

double live_percent(int64_t part, int64_t whole, double unit)
{
    return known(part) && whole > 0 ? round(10000.0 * part / (whole * unit)) / 100 : NAN;
}
