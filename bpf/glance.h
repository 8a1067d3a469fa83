/* Decides at a switch or a tick whether the thread is worth a look. Finding its state takes several
 * cache misses, so most end here. */
#pragma once

#include "bpf/memory.h"

enum { FAULT_STEP = 256, SIZE_STEP_BYTES = 2 << 20 };

enum news { NEW_FAULTS = 1, NEW_CPU_STEP = 2 };

static __always_inline __u64 cpu_steps_of(struct task_struct *task)
{
    return task->se.sum_exec_runtime >> CPU_STEP_SHIFT;
}

static __always_inline bool cpu_matters(const struct glance *last, struct task_struct *task)
{
    __u64 change = cpu_steps_of(task) ^ last->cpu_steps;
    return change && (change >> (CLOCKED_STEP_SHIFT - CPU_STEP_SHIFT) ||
                      clocked_entry(task->tgid)->process != task->tgid);
}

/* Whether a JVM is known to need no look yet. */
static __always_inline bool is_calm(struct task_struct *task, __s64 pages)
{
    const struct clocked *entry = clocked_entry(task->tgid);
    return entry->process == task->tgid && pages < entry->calm_pages &&
           is_at_own_high(task->mm, pages);
}

/* A few faults can map much, if their pages are huge. */
static __always_inline bool size_changed(struct glance *last, __u32 process, __u64 pages)
{
    __u32 size = pages * PAGE_BYTES / SIZE_STEP_BYTES + (process << 10);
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
    if (faults == last->faults)
        return false;
    if (task->pid == task->tgid || ONCE(node.large_families))
        return true;
    bool many = faults / FAULT_STEP != last->faults / FAULT_STEP;
    if (!many && !ticking)
        return false;
    __s64 pages = rough_pages(task->mm);
    return !is_calm(task, pages) && (many || size_changed(last, task->tgid, pages));
}

/* On a tick, `next` is the task itself. */
static __always_inline int news_of(struct task_struct *task, struct task_struct *next, bool ticking)
{
    struct glance *last = &node.glances[bpf_get_smp_processor_id() % MAX_CPUS];
    int news = (cpu_matters(last, task) ? NEW_CPU_STEP : 0) |
               (faults_matter(last, task, ticking) ? NEW_FAULTS : 0);
    last->faults = faults_of(next);
    last->cpu_steps = cpu_steps_of(next);
    return news;
}
