/* What one process tree used. docs/record.md explains each field. */
#pragma once

#include "field.h"

#include <glib.h>

/* The one field table: member, type, table heading. */
#define RECORD_FIELDS(STRING, NUMBER)                             \
    STRING(id, TEXT, "ID")                                        \
    STRING(kind, TEXT, "KIND")                                    \
    STRING(application_id, TEXT, "APPLICATION")                   \
    STRING(job_id, TEXT, "JOB")                                   \
    STRING(attempt_id, TEXT, "ATTEMPT")                           \
    STRING(container_id, TEXT, "CONTAINER")                       \
    STRING(host, TEXT, "HOST")                                    \
    STRING(boot_id, TEXT, "BOOT")                                 \
    NUMBER(root_pid, COUNT, "PID")                                \
    NUMBER(root_start_ns, NANOS, "SINCE BOOT")                    \
    NUMBER(uid, COUNT, "UID")                                     \
    NUMBER(start_time, TIME, "START")                             \
    NUMBER(wall_ns, NANOS, "WALL")                                \
    STRING(user, TEXT, "USER")                                    \
    STRING(queue, TEXT, "QUEUE")                                  \
    STRING(job_name, TEXT, "JOB NAME")                            \
    STRING(job_key, TEXT, "JOB KEY")                              \
    NUMBER(cpu_ns, NANOS, "CPU")                                  \
    NUMBER(cpu_user_ns, NANOS, "USER CPU")                        \
    NUMBER(cpu_system_ns, NANOS, "SYSTEM CPU")                    \
    NUMBER(child_cpu_ns, NANOS, "CHILD CPU")                      \
    NUMBER(brief_child_cpu_ns, NANOS, "BRIEF CHILD CPU")          \
    NUMBER(runqueue_wait_ns, NANOS, "CPU WAIT")                   \
    NUMBER(context_switches, COUNT, "SWITCHES")                   \
    NUMBER(processes, COUNT, "PROCESSES")                         \
    NUMBER(threads, COUNT, "THREADS")                             \
    NUMBER(peak_rss_bytes, BYTES, "PEAK RSS")                     \
    NUMBER(peak_memory_bytes, BYTES, "PEAK MEMORY")               \
    NUMBER(peak_anon_bytes, BYTES, "ANON")                        \
    NUMBER(peak_file_bytes, BYTES, "FILE")                        \
    NUMBER(peak_shmem_bytes, BYTES, "SHMEM")                      \
    NUMBER(peak_time, TIME, "PEAK AT")                            \
    STRING(peak_processes, JSON, "HELD BY")                       \
    NUMBER(peak_vmem_bytes, BYTES, "PEAK VIRTUAL")                \
    NUMBER(exit_code, COUNT, "EXIT")                              \
    NUMBER(signal, COUNT, "SIGNAL")                               \
    NUMBER(oom_killed, FLAG, "OOM KILLED")                        \
    STRING(end_reason, TEXT, "END")                               \
    NUMBER(partial, FLAG, "PARTIAL")                              \
    NUMBER(lost_events, COUNT, "LOST")                            \
    NUMBER(input_bytes, BYTES, "SPLIT")                           \
    NUMBER(configured_mb, MEGABYTES, "CONFIGURED")                \
    NUMBER(granted_mb, MEGABYTES, "GRANTED")                      \
    STRING(granted_source, TEXT, "GRANT FROM")                    \
    NUMBER(estimated_grant_mb, MEGABYTES, "ESTIMATED GRANT")      \
    NUMBER(vmem_checked, FLAG, "VIRTUAL LIMIT")                   \
    NUMBER(rule_mb, MEGABYTES, "RULE")                            \
    NUMBER(sort_mb, MEGABYTES, "SORT BUFFER")                     \
    NUMBER(vcores, COUNT, "VCORES")                               \
    STRING(process_tree_class, TEXT, "COUNTER SOURCE")            \
    NUMBER(gc_time_ms, MILLIS, "GC")                              \
    NUMBER(gc_count, COUNT, "COLLECTIONS")                        \
    STRING(gc_collector, TEXT, "COLLECTOR")                       \
    NUMBER(gc_threads, COUNT, "GC THREADS")                       \
    NUMBER(max_heap_bytes, BYTES, "HEAP LIMIT")                   \
    NUMBER(committed_heap_bytes, BYTES, "LAST COMMITTED")         \
    NUMBER(peak_committed_heap_bytes, BYTES, "COMMITTED HEAP")    \
    NUMBER(peak_used_heap_bytes, BYTES, "USED HEAP")              \
    NUMBER(peak_live_heap_bytes, BYTES, "LIVE HEAP")              \
    NUMBER(live_heap_exact, FLAG, "LIVE HEAP EXACT")              \
    NUMBER(child_gc_time_ms, MILLIS, "CHILD GC")                  \
    NUMBER(unread_jvms, COUNT, "UNREAD JVMS")                     \
    NUMBER(baseline_cpu_ns, NANOS, "CPU AT BASELINE")             \
    NUMBER(baseline_child_cpu_ns, NANOS, "CHILD CPU AT BASELINE") \
    NUMBER(sampling_cpu_ns, NANOS, "CPU AROUND SAMPLES")          \
    NUMBER(baseline_gc_time_ms, MILLIS, "GC AT BASELINE")         \
    NUMBER(last_update_cpu_ns, NANOS, "CPU AT LAST UPDATE")       \
    NUMBER(last_update_gc_time_ms, MILLIS, "GC AT LAST UPDATE")   \
    NUMBER(last_update_heap_bytes, BYTES, "HEAP AT LAST UPDATE")  \
    NUMBER(last_update_rss_bytes, BYTES, "RSS AT LAST UPDATE")    \
    NUMBER(last_update_vmem_bytes, BYTES, "VIRTUAL AT LAST UPDATE")

#define RECORD_TEXT_MEMBER(member, type, heading) char *member;
#define RECORD_NUMBER_MEMBER(member, type, heading) int64_t member;

/* Owns its text. Its key is host, boot_id, root_pid and root_start_ns. */
struct record {
    RECORD_FIELDS(RECORD_TEXT_MEMBER, RECORD_NUMBER_MEMBER)
};

extern const struct field record_fields[];
extern const size_t record_field_count;

/* Every field starts unknown. */
struct record *record_new(void);
struct record *record_copy(const struct record *record);
void record_free(struct record *record);

/* NULL if there is no such field. */
const struct field *record_field(const char *name);

/* Replaces a text member with a copy of `text` (or NULL), made valid UTF-8. */
void record_set_text(char **member, const char *text);

/* Such threads take CPU time from other containers, or spin while they wait for one another. */
static inline bool has_excess_gc_threads(const struct record *record)
{
    return known(record->vcores) && record->gc_threads > record->vcores;
}

typedef struct record Record;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Record, record_free)
