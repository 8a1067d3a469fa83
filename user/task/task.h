/* A tracked tree, with all that is known about it. */
#pragma once

#include "record.h"

#include <sys/types.h>

/* The end_reason of a record that was made while its tree still ran. */
#define END_NOT_SEEN "not-seen"

/* One address space of a live tree, under the process that made it. */
struct task_process {
    int64_t pid, parent_pid, start_ns; /* the start is counted from boot */
    int64_t rss_bytes, memory_bytes, vmem_bytes;
    char comm[16]; /* untrusted bytes, NUL-ended */
};

struct task {
    struct record *record; /* the figures so far, as of the last refresh */
    bool ended;            /* its last member is gone; it waits to be stored */
    int64_t rss_bytes, memory_bytes, vmem_bytes; /* the levels at the last refresh */
    GArray *processes; /* of struct task_process, at the last refresh that asked for them */

    bool cut_short; /* it was ended while its tree still ran */
    bool adopted;   /* it began before the programs were attached */

    /* The tracker's own. */
    uint64_t tree;
    uint32_t label_revision;
    pid_t jvm_pid;        /* of its first JVM, or 0 */
    int64_t skips_before; /* programs that the kernel skipped before this task can have begun */
    struct tracker *tracker;
    struct jvms *jvms;
    struct marks *marks;
    struct container *container;
};
