/* The BPF programs and their maps. No code outside this folder knows libbpf. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

struct probe;

enum { PROBE_DEFAULT_TREES = 16384, PROBE_MAX_PROCESSES = 16384, PROBE_DEFAULT_RING = 1 << 20 };

struct probe_options {
    bool find_containers;   /* open a tree for each YARN container */
    char *const *variables; /* more variable names that open a tree; NULL-ended, or NULL */
    bool verbose;           /* show libbpf's and the verifier's logs */
    bool one_command;       /* only a command that the caller starts will be tracked */
    bool rarely_queried;    /* start sooner, and load the reading programs when first needed */
    const char *pin_folder; /* where the programs outlive this process; NULL for nowhere */
    int max_trees, max_processes, ring_bytes; /* 0 for the default */
};

/* One live process of a tracked tree. */
struct process_reading {
    uint64_t tree;
    int64_t pid, cpu_ns, rss_bytes, vmem_bytes;
    char comm[16];
};

/* A GArray of struct process_reading, taken now. Visits every thread on the node. */
GArray *probe_read_processes(struct probe *probe, GError **error);

/* Totals since the programs were attached. */
struct probe_health {
    int64_t untracked_trees; /* no room to open them */
    int64_t lost_members;    /* no room for a thread, an address space or its sharing */
    int64_t lost_wakeups;    /* the ring was full */
    int64_t skipped_programs;
    int64_t program_run_ns; /* counted only while kernel.bpf_stats_enabled is on */
};

void probe_health(struct probe *probe, struct probe_health *health);

/* Kernel memory that the maps hold, worked out from the last reading of all trees. */
int64_t probe_map_bytes(struct probe *probe);

/* Whether this process and kernel can run the programs. Each error names the remedy. */
bool probe_check_privileges(GError **error);
bool probe_check_btf(GError **error);
bool probe_check_kernel(GError **error);

/* How this kernel keeps RSS, and so what is watched for a peak: in atomics, or for each CPU. */
bool probe_has_atomic_counters(void);
