/* Reads the kernel's structures, whichever layout they have. */
#pragma once

#include "bpf/state.h"

/* f1a7941243c1 (6.2) made the RSS counters per-CPU. Before it they were plain atomics. */
#define HAS_ATOMIC_COUNTERS \
    bpf_core_field_exists(struct mm_struct___atomic_counters, rss_stat.count)

struct pages {
    __s64 file, anon, shmem;
    __s64 rough; /* their sum without the per-CPU parts, which the kernel's high mark follows */
};

#define READ_KERNEL(source)                               \
    ({                                                    \
        typeof(source) value_;                            \
        bpf_core_read(&value_, sizeof value_, &(source)); \
        value_;                                           \
    })

/* By a helper, since those kernels' verifiers cannot follow a load into this array. */
static __always_inline void read_atomic_counters(struct mm_struct *mm, struct pages *pages)
{
    __s64 counts[NR_MM_COUNTERS];
    bpf_core_read(counts, sizeof counts, &((struct mm_struct___atomic_counters *)mm)->rss_stat);
    pages->file = counts[MM_FILEPAGES];
    pages->anon = counts[MM_ANONPAGES];
    pages->shmem = counts[MM_SHMEMPAGES];
}

static NOT_INLINED __s64 atomic_pages(struct mm_struct *mm)
{
    struct pages pages;
    read_atomic_counters(mm, &pages);
    return pages.file + pages.anon + pages.shmem;
}

/* Three loads, off by up to a batch for each CPU. `mm` must be a pointer that BTF describes. */
static __always_inline __s64 rough_pages(struct mm_struct *mm)
{
    if (HAS_ATOMIC_COUNTERS)
        return atomic_pages(mm);
    return mm->rss_stat[MM_FILEPAGES].count + mm->rss_stat[MM_ANONPAGES].count +
           mm->rss_stat[MM_SHMEMPAGES].count;
}

static __always_inline void add_cpu_parts(struct mm_struct *mm, struct pages *pages)
{
    char *file = (char *)READ_KERNEL(mm->rss_stat[MM_FILEPAGES].counters);
    char *anon = (char *)READ_KERNEL(mm->rss_stat[MM_ANONPAGES].counters);
    char *shmem = (char *)READ_KERNEL(mm->rss_stat[MM_SHMEMPAGES].counters);
    __s32 parts[NR_MM_COUNTERS] = {};
    /* 14ef95be6f55 (6.6) put a CPU's four parts side by side, so that one read gets them. */
    bool together = shmem == file + MM_SHMEMPAGES * sizeof *parts && anon == file + sizeof *parts;
    for (__u32 cpu = 0; cpu < cpu_count && cpu < MAX_CPUS; cpu++) {
        __u64 offset = cpu_offsets[cpu];
        bpf_probe_read_kernel(parts, sizeof parts, file + offset);
        if (!together) {
            bpf_probe_read_kernel(&parts[MM_ANONPAGES], sizeof *parts, anon + offset);
            bpf_probe_read_kernel(&parts[MM_SHMEMPAGES], sizeof *parts, shmem + offset);
        }
        pages->file += parts[MM_FILEPAGES];
        pages->anon += parts[MM_ANONPAGES];
        pages->shmem += parts[MM_SHMEMPAGES];
    }
}

/* Exact, at the cost of a read for each CPU. */
VERIFIED_ONCE int read_pages(__u64 address, struct pages *pages)
{
    struct mm_struct *mm = (struct mm_struct *)address;
    if (!pages)
        return 0;
    if (HAS_ATOMIC_COUNTERS) {
        read_atomic_counters(mm, pages);
    } else {
        pages->file = READ_KERNEL(mm->rss_stat[MM_FILEPAGES].count);
        pages->anon = READ_KERNEL(mm->rss_stat[MM_ANONPAGES].count);
        pages->shmem = READ_KERNEL(mm->rss_stat[MM_SHMEMPAGES].count);
    }
    pages->rough = MAX(pages->file, 0) + MAX(pages->anon, 0) + MAX(pages->shmem, 0);
    if (!HAS_ATOMIC_COUNTERS)
        add_cpu_parts(mm, pages);
    return 0;
}

struct extents {
    __s64 rss_high, vmem_high, vmem;
};

#define MM_OFFSET(member) bpf_core_field_offset(struct mm_struct, member)

/* One read does, unless the kernel was built to shuffle its structures. */
static __always_inline void read_extents(struct mm_struct *mm, struct extents *extents)
{
    bpf_core_read(extents, sizeof *extents, &mm->hiwater_rss);
    if (MM_OFFSET(hiwater_vm) != MM_OFFSET(hiwater_rss) + 8)
        bpf_core_read(&extents->vmem_high, 8, &mm->hiwater_vm);
    if (MM_OFFSET(total_vm) != MM_OFFSET(hiwater_rss) + 16)
        bpf_core_read(&extents->vmem, 8, &mm->total_vm);
}

static __always_inline __s64 rss_of(const struct pages *pages)
{
    return MAX(pages->file + pages->anon + pages->shmem, 0);
}

/* The verifier lets a pointer become a number only by way of memory that it does not follow. */
static __always_inline __u64 address_of(const void *pointer)
{
    __u64 address;
    bpf_probe_read_kernel(&address, sizeof address, &pointer);
    return address;
}

/* A pid's `nr` or `ns` at a level of the namespaces. */
#define UPID(id, level, member)                                                                \
    READ_KERNEL(((struct pid *)((void *)(id) + (level)*bpf_core_field_size((id)->numbers[0]))) \
                    ->numbers[0]                                                               \
                    .member)

/* A process's number in the loader's pid namespace, or 0. */
static __always_inline __u32 loader_pid(struct task_struct *task)
{
    if (loader_level == 0)
        return task->tgid;
    struct pid *pid = READ_KERNEL(task->group_leader->thread_pid);
    if (READ_KERNEL(pid->level) < loader_level ||
        (__u64)UPID(pid, loader_level, ns) != loader_namespace)
        return 0;
    return UPID(pid, loader_level, nr);
}

static __always_inline void read_ids(struct task_struct *task, struct process_ids *ids)
{
    struct pid *pid = READ_KERNEL(task->group_leader->thread_pid);
    __u32 own_level = READ_KERNEL(pid->level);
    ids->pid = loader_pid(task);
    ids->own_pid = UPID(pid, own_level, nr);
    ids->start_ns = task->group_leader->start_boottime;
    ids->uid = task->real_cred->uid.val;
    ids->gid = task->real_cred->gid.val;
}

static __always_inline void read_comm(struct task_struct *task, char *comm)
{
    bpf_core_read(comm, COMM_BYTES, &task->group_leader->comm);
}

static __always_inline __u64 faults_of(struct task_struct *task)
{
    return task->min_flt + task->maj_flt;
}

/* x86 numbers the flushes of each address space's TLB entries. */
#define HAS_FLUSH_COUNT bpf_core_field_exists(struct mm_struct, context.tlb_gen)

static __always_inline __u32 flushes_of(__u64 mm)
{
    return READ_KERNEL(((struct mm_struct *)mm)->context.tlb_gen.counter);
}

/* Only with CONFIG_SCHED_INFO. */
#define HAS_WAIT_CLOCK bpf_core_field_exists(struct task_struct, sched_info.run_delay)

static __always_inline struct clocks clocks_of(struct task_struct *task)
{
    return (struct clocks){.cpu_ns = task->se.sum_exec_runtime,
                           .user_ns = task->utime,
                           .system_ns = task->stime,
                           .wait_ns = HAS_WAIT_CLOCK ? task->sched_info.run_delay : 0,
                           .switches = task->nvcsw + task->nivcsw};
}
