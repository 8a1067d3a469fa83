/* What the files of this folder share. */
#pragma once

#include "probe/trees.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <taskmeter.skel.h>

enum { MAX_HOOKS = 8 };

/* How the name of a hook's section starts. Its tracepoint follows. */
#define HOOK_PREFIX "tp_btf/"

struct probe {
    struct taskmeter_bpf *bpf, *late_queries;
    bool resumed;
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

/* The object that has read_tree and read_threads. They are loaded now if they were put off. */
const struct taskmeter_bpf *probe_queries(struct probe *probe, GError **error);

/* Before an object is opened: its hooks are then verified side by side, with no log. The caller
 * must then name their tracepoints, and attach them all. */
void verifiers_enlist(void);

/* Loads the object. Sets errno on failure. */
bool verifiers_load(struct taskmeter_bpf *bpf);

/* Pinned objects lie in one subfolder of the pin folder, which appears whole or not at all. Sets
 * *found, and has the maps reused from there if it is there. */
bool pins_reuse(struct probe *probe, const char *folder, bool *found, GError **error);
bool pins_save(struct probe *probe, const char *folder, GError **error);

/* Whether the program runs on the kernel's events, and not at the loader's request. */
static inline bool is_hook(const struct bpf_program *program)
{
    return g_str_has_prefix(bpf_program__section_name(program), HOOK_PREFIX);
}
