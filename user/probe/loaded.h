/* What the files of this folder share. */
#pragma once

#include "probe/trees.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <taskmeter.skel.h>

enum { MAX_HOOKS = 8 };

struct probe {
    struct taskmeter_bpf *bpf, *late_queries;
    bool resumed;
    bool atomic_counters;
    GPtrArray *variables, *scripts;

    /* The attached programs, which an earlier process may have loaded. */
    int hooks[MAX_HOOKS];
    int hook_count;

    struct ring_buffer *ring;
    event_handler *handle;
    void *handler_context;

    struct usage *cpu_usages; /* room for one of each CPU */
    int64_t entry_bytes;
};

/* The object that has read_trees and read_threads. They are loaded now if they were put off. */
const struct taskmeter_bpf *probe_queries(struct probe *probe, GError **error);

/* Pinned objects lie in one subfolder of the pin folder, which appears whole or not at all. Sets
 * *found, and has the maps reused from there if it is there. */
bool pins_reuse(struct probe *probe, const char *folder, bool *found, GError **error);
bool pins_save(struct probe *probe, const char *folder, GError **error);

/* Whether the program runs on the kernel's events, and not at the loader's request. */
static inline bool is_hook(const struct bpf_program *program)
{
    return bpf_program__expected_attach_type(program) == BPF_TRACE_RAW_TP;
}
