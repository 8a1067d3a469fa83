/* The maps and the globals. Hash maps take memory only for the entries that they hold. */
#pragma once

#include "vmlinux.h"

#include "bpf/shared.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define ONCE(place) (*(volatile typeof(place) *)&(place))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* A function that is not static is verified once for each program, not once for each call, which
 * keeps loops cheap to load. In return it must test its pointers and return a number. */
#define VERIFIED_ONCE __attribute__((noinline))

/* Keeps a function's stack from under a survey's, and its code out of a hook's frequent path. */
#define NOT_INLINED __attribute__((noinline))

/* A lost race means that another CPU made progress, so few rounds are ever used. */
#define RETRY for (int round = 0; round < 32; round++)

const volatile __u32 cpu_count;
const volatile __u32 loader_page_bytes, pages_per_huge_page;
const volatile __u32 spaces_per_tree;
const volatile bool matches_launches;

/* A constant from the loader costs a read, from a page of its own. */
enum { X86_PAGE_BYTES = 4096 };
#define PAGE_BYTES (IS_X86 ? X86_PAGE_BYTES : loader_page_bytes)

/* Set by `calibrate`. */
__u64 cpu_offsets[MAX_CPUS];
__u64 loader_namespace;
__u32 loader_level;
__u32 counts_waits;

/* Set by the loader. */
struct patterns patterns;
struct query queries[QUERY_TREES];
__u32 queries_answered;
__u32 lists_threads;

/* Most processes that have ROLE_CLOCKED, by their id. */
enum { CLOCKED_PROCESSES = 1024 };
static struct clocked {
    int process;
    __s32 calm_pages; /* the rough size up to which its high mark stands in for looks */
} clocked_processes[CLOCKED_PROCESSES];

enum { KNOWN_SIZES = 12 };

/* A cache line for each CPU. A per-CPU map would cost each switch one more miss. */
struct glance {
    __u64 faults, cpu_steps;  /* the running thread's, when it was last seen */
    __u32 sizes[KNOWN_SIZES]; /* of some processes, at their last tick here */
} __attribute__((aligned(64)));

/* Switches read both, so they share a page. */
static struct {
    __u32 large_families;
    struct glance glances[MAX_CPUS];
} node __attribute__((aligned(X86_PAGE_BYTES)));

__u64 last_tree;
__u64 adoption_steps;
struct losses losses;

/* Too large for the stack: new entries start as a copy of this, and are filled in place. */
const union {
    struct tree tree;
    struct usage usage;
    struct label label;
    struct roster roster;
} blank;

/* Address spaces related by fork: see sharing.h. Each word changes as a whole. */
struct family {
    __u64 pages;     /* pool << 32 | held */
    __u64 last_fork; /* (child + 1) << 48 | parent << 32 | pages lent */
    __u32 members;
    __u32 is_large; /* it counts in `node.large_families` */
};

#define HASH(name, map_type, key_type, value_type) \
    struct {                                       \
        __uint(type, map_type);                    \
        __uint(map_flags, BPF_F_NO_PREALLOC);      \
        __type(key, key_type);                     \
        __type(value, value_type);                 \
    } name SEC(".maps")

HASH(threads, BPF_MAP_TYPE_TASK_STORAGE, int, struct thread);
HASH(trees, BPF_MAP_TYPE_HASH, __u64, struct tree);
HASH(usages, BPF_MAP_TYPE_PERCPU_HASH, __u64, struct usage);
HASH(labels, BPF_MAP_TYPE_HASH, __u64, struct label);
HASH(rosters, BPF_MAP_TYPE_HASH, struct part_key, struct roster);
HASH(families, BPF_MAP_TYPE_HASH, struct part_key, struct family);

/* Holds nothing: see `calibrate`. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u64);
} cpu_places SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} events SEC(".maps");

static __always_inline struct thread *thread_of(struct task_struct *task)
{
    return task->bpf_storage ? bpf_task_storage_get(&threads, task, 0, 0) : NULL;
}

static __always_inline struct thread *thread_create(struct task_struct *task)
{
    return bpf_task_storage_get(&threads, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
}

/* It may be another process's. */
static __always_inline struct clocked *clocked_entry(__u32 process)
{
    return &clocked_processes[process % CLOCKED_PROCESSES];
}

static __always_inline void *entry_of(void *map, __u64 tree)
{
    return bpf_map_lookup_elem(map, &tree);
}

static __always_inline void *part_of(void *map, const struct tree *tree, __u64 number)
{
    return bpf_map_lookup_elem(map, &(struct part_key){tree->id, number});
}

static __always_inline void count_lost_member(struct tree *tree)
{
    __sync_fetch_and_add(&tree->lost, 1);
    __sync_fetch_and_add(&losses.members, 1);
}

/* Returns by how much the value rose. */
VERIFIED_ONCE long raise_to(__s64 *value, __s64 floor)
{
    if (!value)
        return 0;
    RETRY {
        __s64 old = ONCE(*value);
        if (old >= floor)
            return 0;
        if (__sync_val_compare_and_swap(value, old, floor) == old)
            return floor - old;
    }
    return 0;
}
