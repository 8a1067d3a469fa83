/* What the BPF programs and the loader both know. Memory is in pages, and times are from boot. */
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

/* Pinned maps outlive the loader. Raise this with any change to a layout or a meaning below. */
#define LAYOUT_VERSION 3

enum {
    MAX_CPUS = 1024,
    MAX_VARIABLES = 8,
    MAX_SCRIPTS = 2,
    VARIABLE_PATTERN_BYTES = 64,
    SCRIPT_PATTERN_BYTES = 32,
    MAX_SPACES = 16384,
    ROSTER_SLOTS = 12, /* with which a tree's entry fits 2 KiB */
    MAX_ROSTERS = MAX_SPACES / ROSTER_SLOTS + 1,
    HOLDERS = 6,
    COMM_BYTES = 16,
    /* A live thread's CPU is counted at each multiple of about 1 ms, or 134 if it is clocked. */
    CPU_STEP_SHIFT = 20,
    CLOCKED_STEP_SHIFT = 27,
    QUERY_TREES = 16, /* in one system call */
};

#define PROGRAM_LICENSE "GPL"
#define NO_SPACE 0xffffffffU

struct process_ids {
    __u32 pid;     /* in the loader's pid namespace; 0 if it has none there */
    __u32 own_pid; /* in its own */
    __u32 uid, gid;
    __u64 start_ns;
};

struct clocks {
    __u64 cpu_ns, user_ns, system_ns, wait_ns, switches;
};

/* Kept for each tree and CPU, so that threads on different CPUs write to different cache lines. */
struct usage {
    struct clocks all;
    __u64 jvm_cpu_ns, child_cpu_ns, brief_child_cpu_ns;
};

enum standing {
    OUTSIDE,
    OPEN_AT_EXEC, /* set by the loader */
    TO_ADOPT,     /* set by the loader, with the tree */
    REFUSED,      /* its tree found no room; inherited, so that the loss counts once */
    JOINING,
    MEMBER,
    EXITED, /* it still uses CPU, to free what it held */
    FINISHED,
};

/* Of the thread's process. */
enum role {
    ROLE_ROOT = 1,
    ROLE_FIRST_JVM = 2,
    ROLE_JVM_CHILD = 4,
    ROLE_CLOCKED = 8, /* a first JVM seen from its start, whose own clock can make up for any lag */
};

struct thread {
    __u64 tree;
    __u32 standing, role;
    __u64 mm;
    __u32 space;
    __u16 sharing;    /* its space held inherited pages at the last review */
    __u16 after_lock; /* that review came just before a change to the mappings */
    /* What makes the next review due. */
    __u64 faults, due_ns;
    __s32 low_pages, high_pages; /* the range of its space's rough size, as it has seen it since */
    __s32 slack_pages;
    __u32 parts; /* it keeps to itself one in this many parts of a slack */
    struct clocks counted;
};

/* One address space. Threads, and a vfork child, use the same one. */
struct space {
    __u64 mm; /* 0 while the slot is being filled or emptied */
    __u32 users, settling;
    __s32 rss, memory, surveyed_shared; /* at the last survey */
    __s32 rss_mark;                     /* the kernel's high mark, as far as accounted for */
    __s64 vmem, vmem_mark;              /* likewise */
    __u64 family;                       /* 0 if it neither forked nor was forked */
    __s64 shared;                       /* how much of the family's pool it still maps */
    __s32 settled_anon, credit;
    union {
        __u32 settled_flushes;
        __s32 settled_mapped; /* where flushes are not counted */
    };
    __s32 fall;  /* pages given back since its last fault */
    __s32 spike; /* how far above `rss` it was since the survey before */
    __s32 rough; /* `rss` without the per-CPU parts */
    __u64 start_ns;
    __u32 pid, parent_pid;
    char comm[COMM_BYTES];
};

/* A tree's spaces are numbered through its rosters. */
struct roster {
    __u64 taken; /* a bit for each slot */
    struct space spaces[ROSTER_SLOTS];
};

/* The key of a roster or a family. */
struct part_key {
    __u64 tree, number;
};

struct holder {
    __s64 memory;
    __u32 pid, padding;
    char comm[COMM_BYTES];
};

struct levels {
    __s64 rss, memory, vmem, file, shmem;
};

struct tree {
    __u64 id, start_ns, end_ns;
    __u32 running, unfinished; /* members before EXITED, and before FINISHED */
    __u64 processes, threads, lost;
    __u32 adopted;
    __u16 oom_killed, jvm_is_clocked;
    __u32 root_ended, root_status; /* as wait() gives it */
    __u32 has_jvm, spaces, rosters, describing;
    __u64 families;
    /* The pages in all of its families' pools are the difference. Both only grow. */
    __s64 pooled_in, pooled_out;
    __u64 surveyed_ns, peak_ns;
    __u64 faults, pages_at_stake; /* since that survey, until they are enough for the next */
    struct levels now, peak;      /* the peak's file and shmem are parts of its memory */
    struct holder holders[HOLDERS];
#ifdef __bpf__
    struct roster first_roster; /* most trees need no other, and so no second lookup */
#endif
};

#ifndef __bpf__
/* The same to the loader, which seldom wants the roster. */
struct tree_entry {
    struct tree tree;
    struct roster first_roster;
};
#endif

#define TREE_ROW_BYTES (__builtin_offsetof(struct tree, holders) + sizeof(struct holder[HOLDERS]))

struct query {
    __u64 id;
    char row[TREE_ROW_BYTES]; /* all 0 if there is no such tree */
};

/* How a tree was launched. */
struct label {
    __u32 revision, has_jvm; /* first, and written last */
    struct process_ids root, jvm;
    char command[COMM_BYTES];
    __u32 argument_bytes, arguments_cut;
    char variable[256];
    char script[512];
    char arguments[1024]; /* the end of the first JVM's */
};

enum event_kind {
    EVENT_LABEL,
    EVENT_JVM,
    EVENT_ROOT_END, /* only if other members outlast it */
    EVENT_END
};

/* Only a prompt to look: what must not be lost stays in the maps. */
struct event {
    __u64 tree;
    __u64 kind;
    struct process_ids process;
};

/* A row of the thread iterator. Memory is given for a leader, or for all if the leader is gone. */
struct thread_row {
    __u64 tree, cpu_ns;
    __s64 rss, vmem;
    struct process_ids process;
    __u32 role, is_leader;
    char comm[COMM_BYTES];
};

struct pattern {
    __u64 text[VARIABLE_PATTERN_BYTES / 8], mask[VARIABLE_PATTERN_BYTES / 8];
    __u64 length; /* 0 ends a list */
};

/* What opens a tree: the start of a variable, or the end of a shell script's path. */
struct patterns {
    struct pattern variables[MAX_VARIABLES], scripts[MAX_SCRIPTS];
    __u64 initials, seconds; /* a bit for each variable's first and second byte, modulo 64 */
};

struct losses {
    __u64 trees, members, wakeups;
};

_Static_assert(sizeof(struct thread) == 104 && sizeof(struct space) == 120 &&
                   TREE_ROW_BYTES == 416 && sizeof(struct label) == 1872 &&
                   sizeof(struct usage) == 64 && sizeof(struct patterns) == 1376,
               "a pinned layout changed: raise LAYOUT_VERSION");
