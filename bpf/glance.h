/* Decides at a switch or a tick whether the thread is worth a look. Finding its state takes several
 * cache misses, so most end here. */
#pragma once

#include "bpf/compat.h"

enum {
    FAULT_STEP = 256,
    SIZE_STEP_BYTES = 2 << 20,
    KNOWN_SIZES = 12,
};

/* A cache line for each CPU. A per-CPU map would cost each switch one more miss. */
static struct glance {
    __u64 faults, cpu_steps;  /* the running thread's, when it was last seen */
    __u32 sizes[KNOWN_SIZES]; /* of some processes, at their last tick here */
} __attribute__((aligned(64))) glances[MAX_CPUS];

enum news { NEW_FAULTS = 1, NEW_CPU_STEP = 2 };

static __always_inline __u64 cpu_steps_of(struct task_struct *task)
{
    return task->se.sum_exec_runtime >> CPU_STEP_SHIFT;
}

static __always_inline bool cpu_matters(const struct glance *last, struct task_struct *task)
{
    __u64 change = cpu_steps_of(task) ^ last->cpu_steps;
    return change &&
           (change >> (CLOCKED_STEP_SHIFT - CPU_STEP_SHIFT) || *clocked_entry(task) != task->tgid);
}

/* A few faults can map much, if their pages are huge. */
static __always_inline bool size_changed(struct glance *last, struct task_struct *task)
{
    __u32 process = task->tgid;
    __u32 size = (__u64)rough_pages(task->mm) * page_bytes / SIZE_STEP_BYTES + (process << 10);
    __u64 place = process % KNOWN_SIZES;
    barrier_var(place);
    if (place >= KNOWN_SIZES || last->sizes[place] == size)
        return false;
    last->sizes[place] = size;
    return true;
}

/* A thread other than a process's first keeps a few faults to itself, unless they may be copies of
 * inherited pages. */
static __always_inline bool faults_matter(struct glance *last, struct task_struct *task,
                                          bool ticking)
{
    __u64 faults = faults_of(task);
    return faults != last->faults &&
           (faults / FAULT_STEP != last->faults / FAULT_STEP || task->pid == task->tgid ||
            ONCE(large_families) || (ticking && size_changed(last, task)));
}

/* On a tick, `next` is the task itself. */
static __always_inline int news_of(struct task_struct *task, struct task_struct *next, bool ticking)
{
    struct glance *last = &glances[bpf_get_smp_processor_id() % MAX_CPUS];
    int news = (cpu_matters(last, task) ? NEW_CPU_STEP : 0) |
               (faults_matter(last, task, ticking) ? NEW_FAULTS : 0);
    last->faults = faults_of(next);
    last->cpu_steps = cpu_steps_of(next);
    return news;
}
