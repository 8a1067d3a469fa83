/* Decides whether a kernel figure agrees with procfs. docs/verify.md derives the tolerances. */
#pragma once

#include "field.h"

enum counter {
    COUNTER_CPU,
    COUNTER_RSS,
    COUNTER_VMEM,
    PROCESS_COUNTERS,
    COUNTER_PEAK_RSS = PROCESS_COUNTERS,
    COUNTER_PEAK_VMEM,
    COUNTERS,
};

/* What limits the precision of procfs on a host. */
struct precision {
    int64_t tick_ns, jiffy_ns, cpus, page_bytes;
};

struct precision precision_of_host(void);

/* For a sum of `fields` tick counts, over processes that have `threads` threads in all. */
int64_t cpu_tolerance(const struct precision *precision, int64_t fields, int64_t threads);

/* For one address space. */
int64_t rss_tolerance(const struct precision *precision);

/* One counter of one process or, with an unknown pid, of a tree. */
struct comparison {
    enum counter counter;
    int64_t pid;
    char comm[16];
    int64_t kernel;
    int64_t low, high; /* procfs, around the kernel's reading */
    int64_t tolerance;
    int64_t unread; /* the most that procfs may have left out */
    int64_t hadoop;
    /* Why procfs gives only a lower bound, or NULL. */
    const char *unseen;
};

/* Whether the kernel's figure is higher than procfs can account for. */
bool comparison_exceeds(const struct comparison *comparison);
bool comparison_agrees(const struct comparison *comparison);
