#include "output/live.h"

#define TASK(member, type, heading) FIELD(struct live_task, member, type, heading)
static const struct field task_fields[] = {
    TASK(id, TEXT, "ID"),
    TASK(kind, TEXT, "KIND"),
    TASK(user, TEXT, "USER"),
    TASK(root_pid, COUNT, "PID"),
    TASK(cpu_percent, REAL, "CPU%"),
    TASK(cpu_ns, NANOS, "CPU"),
    TASK(memory_bytes, BYTES, "MEMORY"),
    TASK(peak_memory_bytes, BYTES, "PEAK"),
    TASK(granted_mb, MEGABYTES, "GRANTED"),
    TASK(grant_percent, REAL, "GRANT%"),
    TASK(gc_time_ms, MILLIS, "GC"),
    TASK(wall_ns, NANOS, "WALL"),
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

const struct live_layout live_tasks = {task_fields, G_N_ELEMENTS(task_fields),
                                       sizeof(struct live_task)};
const struct live_layout live_processes = {process_fields, G_N_ELEMENTS(process_fields),
                                           sizeof(struct live_process)};
