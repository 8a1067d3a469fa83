/* The kernel types that bpf/ reads. libbpf finds each field's real place when it loads.
 *
 * Each type that an access starts from costs a start one search of the kernel's BTF, and must be in
 * every kernel: libbpf would go on to the modules, which takes CAP_SYS_ADMIN. */
#pragma once

#include <stdbool.h>

typedef unsigned char __u8;
typedef unsigned short __u16;
typedef unsigned int __u32;
typedef unsigned long long __u64;
typedef int __s32;
typedef long long __s64;
typedef __u16 __be16;
typedef __u32 __be32;
typedef __u32 __wsum;

/* From the kernel's stable interface. */
enum {
    BPF_MAP_TYPE_HASH = 1,
    BPF_MAP_TYPE_PERCPU_HASH = 5,
    BPF_MAP_TYPE_PERCPU_ARRAY = 6,
    BPF_MAP_TYPE_RINGBUF = 27,
    BPF_MAP_TYPE_TASK_STORAGE = 29,
    BPF_NOEXIST = 1,
    BPF_F_NO_PREALLOC = 1,
    BPF_LOCAL_STORAGE_GET_F_CREATE = 1,
    SIGKILL = 9,
};

struct pt_regs { /* x86-64's, as ptrace shows it */
    unsigned long r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di, orig_ax;
    unsigned long ip, cs, flags, sp, ss;
};

/* Macros of the kernel's, so not in BTF. They have the same values from Linux 4.14 on. */
enum { TASK_DEAD = 0x80, TASK_NEW = 0x800, PF_EXITING = 0x4, SIGNAL_GROUP_EXIT = 0x4 };
enum { TS_COMPAT = 0x2 }; /* in a 32-bit system call */

enum { MM_FILEPAGES, MM_ANONPAGES, MM_SWAPENTS, MM_SHMEMPAGES, NR_MM_COUNTERS };

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
    int counter;
} atomic_t;

typedef struct {
    __s64 counter;
} atomic64_t;

typedef struct {
    __u32 val;
} kuid_t;

typedef struct {
    __u32 val;
} kgid_t;

struct percpu_counter {
    __s64 count;
    __s32 *counters;
};

struct mm_struct {
    atomic_t mm_users;
    struct {
        atomic64_t tlb_gen; /* x86 only */
    } context;
    int map_count;
    unsigned long hiwater_rss, hiwater_vm, total_vm;
    unsigned long brk, arg_start, arg_end, env_start, env_end;
    struct percpu_counter rss_stat[NR_MM_COUNTERS];
};

struct mm_rss_stat {
    atomic64_t count[NR_MM_COUNTERS];
};

struct mm_struct___atomic_counters {
    struct mm_rss_stat rss_stat;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

struct cred {
    kuid_t uid;
    kgid_t gid;
};

struct signal_struct {
    atomic_t live;
    int group_exit_code;
    unsigned int flags;
    __u64 utime, stime, cutime, cstime;
    unsigned long nvcsw, nivcsw, cnvcsw, cnivcsw;
    unsigned long long sum_sched_runtime;
    struct mm_struct *oom_mm;
};

struct sched_entity {
    __u64 sum_exec_runtime;
};

struct sched_info {
    unsigned long long run_delay;
};

struct thread_info {
    __u32 status; /* x86 only */
};

struct task_struct {
    struct thread_info thread_info;
    unsigned int __state, flags;
    struct sched_entity se;
    struct sched_info sched_info;
    struct mm_struct *mm;
    int exit_code, pid, tgid;
    struct task_struct *real_parent, *group_leader;
    struct pid *thread_pid;
    __u64 utime, stime, start_boottime;
    unsigned long nvcsw, nivcsw, min_flt, maj_flt;
    const struct cred *real_cred;
    char comm[16];
    struct signal_struct *signal;
    struct bpf_local_storage *bpf_storage;
};

struct bpf_array {
    void *pptrs[1];
};

struct bpf_iter_meta {
    struct seq_file *seq;
};

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
};

#pragma clang attribute pop
