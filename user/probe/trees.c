/* Reads and changes the trees in the kernel. */
#include "probe/loaded.h"

#include "error.h"

#include <linux/if_ether.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAP(probe, name) bpf_map__fd((probe)->bpf->maps.name)

/* Each walk takes in at least one more generation. */
enum { MAX_ADOPTION_WALKS = 1000 };

bool probe_get_tree(struct probe *probe, uint64_t id, struct tree *tree)
{
    struct tree_entry entry;
    if (bpf_map_lookup_elem(MAP(probe, trees), &id, &entry) != 0)
        return false;
    *tree = entry.tree;
    return true;
}

bool probe_get_label(struct probe *probe, uint64_t id, struct label *label)
{
    return bpf_map_lookup_elem(MAP(probe, labels), &id, label) == 0;
}

void probe_set_label(struct probe *probe, uint64_t id, const struct label *label)
{
    bpf_map_update_elem(MAP(probe, labels), &id, label, BPF_EXIST);
}

bool probe_get_usage(struct probe *probe, uint64_t id, struct usage *usage)
{
    if (bpf_map_lookup_elem(MAP(probe, usages), &id, probe->cpu_usages) != 0)
        return false;
    *usage = (struct usage){0};
    for (uint32_t cpu = 0; cpu < probe->bpf->rodata->cpu_count; cpu++) {
        const struct usage *part = &probe->cpu_usages[cpu];
        usage->all.cpu_ns += part->all.cpu_ns;
        usage->all.user_ns += part->all.user_ns;
        usage->all.system_ns += part->all.system_ns;
        usage->all.wait_ns += part->all.wait_ns;
        usage->all.switches += part->all.switches;
        usage->jvm_cpu_ns += part->jvm_cpu_ns;
        usage->child_cpu_ns += part->child_cpu_ns;
        usage->brief_child_cpu_ns += part->brief_child_cpu_ns;
    }
    return true;
}

static void add_spaces(GArray *spaces, const struct roster *roster)
{
    for (int slot = 0; slot < ROSTER_SLOTS; slot++)
        if (roster->spaces[slot].mm)
            g_array_append_val(spaces, roster->spaces[slot]);
}

GArray *probe_get_spaces(struct probe *probe, const struct tree *tree)
{
    GArray *spaces = g_array_new(FALSE, FALSE, sizeof(struct space));
    struct tree_entry entry;
    if (bpf_map_lookup_elem(MAP(probe, trees), &tree->id, &entry) == 0)
        add_spaces(spaces, &entry.first_roster);
    struct roster roster;
    for (struct part_key key = {tree->id, 1}; key.number < tree->rosters; key.number++)
        if (bpf_map_lookup_elem(MAP(probe, rosters), &key, &roster) == 0)
            add_spaces(spaces, &roster);
    return spaces;
}

static GArray *fail_reading(GError **error)
{
    fail(error,
         "cannot read from the kernel: %s. Check this process's limits on memory and open "
         "files.",
         g_strerror(errno));
    return NULL;
}

/* Runs an iterator over all threads, and returns the rows that it wrote. */
static GArray *walk_threads(const struct bpf_link *link, GError **error)
{
    enum { PIECE_ROWS = 256, ROW = sizeof(struct thread_row) };
    int fd = bpf_iter_create(bpf_link__fd(link));
    if (fd < 0)
        return fail_reading(error);
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, ROW);
    size_t bytes = 0;
    ssize_t count;
    do {
        g_array_set_size(rows, bytes / ROW + PIECE_ROWS + 1);
        count = read(fd, rows->data + bytes, PIECE_ROWS * ROW);
        bytes += MAX(count, 0);
    } while (count > 0 || (count < 0 && errno == EAGAIN));
    close(fd);
    return count < 0 ? fail_reading(error) : g_array_set_size(g_steal_pointer(&rows), bytes / ROW);
}

GArray *probe_list_trees(struct probe *probe)
{
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (uint64_t id; bpf_map_get_next_key(MAP(probe, trees), ids->len ? &id : NULL, &id) == 0;)
        g_array_append_val(ids, id);
    return ids;
}

GArray *probe_read_trees(struct probe *probe, const GArray *ids, GError **error)
{
    const struct taskmeter_bpf *queries = probe_queries(probe, error);
    if (!queries)
        return NULL;
    g_autoptr(GArray) trees = g_array_sized_new(FALSE, FALSE, sizeof(struct tree), ids->len);
    struct taskmeter_bpf__bss *shared = probe->bpf->bss;
    while (trees->len < ids->len) {
        static const char packet[ETH_ZLEN]; /* unread, but some kernels want more than a header */
        LIBBPF_OPTS(bpf_test_run_opts, runs, .data_in = packet, .data_size_in = sizeof packet,
                    .repeat = MIN(ids->len - trees->len, QUERY_TREES));
        for (int i = 0; i < runs.repeat; i++)
            shared->queries[i].id = g_array_index(ids, uint64_t, trees->len + i);
        shared->queries_answered = 0;
        /* A signal ends the runs early. */
        if (bpf_prog_test_run_opts(bpf_program__fd(queries->progs.read_tree), &runs) != 0 &&
            errno != EINTR)
            return fail_reading(error);
        for (guint i = 0; i < shared->queries_answered; i++)
            g_array_append_vals(trees, shared->queries[i].row, 1);
    }
    return g_steal_pointer(&trees);
}

/* What the kernel's allocator takes for a hash entry or a task's storage. */
static int64_t entry_bytes(size_t value_size)
{
    enum { OVERHEAD = 72 };
    return 1LL << g_bit_storage(value_size + OVERHEAD - 1);
}

static int64_t tree_bytes(const struct probe *probe, const struct tree *tree)
{
    enum { TASK_STORAGE_HEAD = 192 };
    return entry_bytes(sizeof(struct tree_entry)) + entry_bytes(sizeof(struct label)) +
           entry_bytes(0) + entry_bytes(0) / 2 * probe->bpf->rodata->cpu_count +
           entry_bytes(sizeof(struct roster)) * (MAX(tree->rosters, 1) - 1) +
           entry_bytes(0) * tree->spaces +
           (entry_bytes(sizeof(struct thread)) + TASK_STORAGE_HEAD) * tree->unfinished;
}

void probe_count_entries(struct probe *probe, const GArray *trees)
{
    probe->entry_bytes = 0;
    for (guint i = 0; i < trees->len; i++)
        probe->entry_bytes += tree_bytes(probe, &g_array_index(trees, struct tree, i));
}

int64_t probe_map_bytes(struct probe *probe)
{
    enum { BUCKET_BYTES = 16 };
    int64_t bytes = probe->entry_bytes;
    struct bpf_map *map;
    bpf_object__for_each_map (map, probe->bpf->obj) {
        uint32_t entries = bpf_map__max_entries(map);
        if (bpf_map__type(map) == BPF_MAP_TYPE_RINGBUF)
            bytes += entries;
        else if (bpf_map__map_flags(map) & BPF_F_NO_PREALLOC)
            bytes += entries ? (int64_t)BUCKET_BYTES << g_bit_storage(entries - 1) : 0;
        else
            bytes += bpf_map__value_size(map);
    }
    return bytes;
}

GArray *probe_read_threads(struct probe *probe, bool listed, GError **error)
{
    probe->bpf->bss->lists_threads = listed;
    const struct taskmeter_bpf *queries = probe_queries(probe, error);
    return queries ? walk_threads(queries->links.read_threads, error) : NULL;
}

GArray *probe_read_processes(struct probe *probe, GError **error)
{
    g_autoptr(GArray) rows = probe_read_threads(probe, true, error);
    if (!rows)
        return NULL;
    GArray *readings = g_array_new(FALSE, TRUE, sizeof(struct process_reading));
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < rows->len; i++) {
        const struct thread_row *row = &g_array_index(rows, struct thread_row, i);
        gpointer pid = GUINT_TO_POINTER(row->process.pid);
        guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, pid));
        if (!place) {
            place = g_array_set_size(readings, readings->len + 1)->len;
            g_hash_table_insert(places, pid, GUINT_TO_POINTER(place));
        }
        struct process_reading *reading =
            &g_array_index(readings, struct process_reading, place - 1);
        reading->tree = row->tree;
        reading->pid = row->process.pid;
        reading->cpu_ns += row->cpu_ns;
        reading->rss_bytes = MAX(reading->rss_bytes, row->rss * getpagesize());
        reading->vmem_bytes = MAX(reading->vmem_bytes, row->vmem * getpagesize());
        memcpy(reading->comm, row->comm, COMM_BYTES - 1);
    }
    return readings;
}

uint64_t probe_tree_of(struct probe *probe, pid_t pid)
{
    int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (pidfd < 0)
        return 0;
    struct thread thread;
    bool found = bpf_map_lookup_elem(MAP(probe, threads), &pidfd, &thread) == 0;
    close(pidfd);
    return found && thread.standing >= MEMBER ? thread.tree : 0;
}

void probe_release(struct probe *probe, uint64_t id)
{
    /* The tree goes last: if this is cut short, the next agent finds it and finishes the job. */
    struct tree tree;
    if (probe_get_tree(probe, id, &tree))
        for (struct part_key key = {id, 1}; key.number < tree.rosters; key.number++)
            bpf_map_delete_elem(MAP(probe, rosters), &key);
    bpf_map_delete_elem(MAP(probe, labels), &id);
    bpf_map_delete_elem(MAP(probe, usages), &id);
    bpf_map_delete_elem(MAP(probe, trees), &id);
}

static bool mark(struct probe *probe, int pidfd, struct thread thread)
{
    return bpf_map_update_elem(MAP(probe, threads), &pidfd, &thread, BPF_NOEXIST) == 0;
}

bool probe_open_at_exec(struct probe *probe, int pidfd, GError **error)
{
    return mark(probe, pidfd, (struct thread){.standing = OPEN_AT_EXEC}) ||
           fail(error,
                "cannot mark the command for tracking: %s. Check the limits on memory and "
                "open files.",
                g_strerror(errno));
}

uint64_t probe_mark_root(struct probe *probe, int pidfd, const struct label *label)
{
    uint64_t id = __atomic_add_fetch(&probe->bpf->bss->last_tree, 1, __ATOMIC_SEQ_CST);
    /* With no room for the label there is none for the tree, which the kernel side counts. */
    bpf_map_update_elem(MAP(probe, labels), &id, label, BPF_NOEXIST);
    if (mark(probe, pidfd, (struct thread){.tree = id, .standing = TO_ADOPT, .role = ROLE_ROOT}))
        return id;
    bpf_map_delete_elem(MAP(probe, labels), &id);
    return 0;
}

void probe_mark_stray(struct probe *probe, int pidfd, uint64_t id)
{
    mark(probe, pidfd, (struct thread){.tree = id, .standing = TO_ADOPT});
}

bool probe_adopt(struct probe *probe, GError **error)
{
    for (int walk = 0; walk < MAX_ADOPTION_WALKS; walk++) {
        probe->bpf->bss->adoption_steps = 0;
        g_autoptr(GArray) nothing = walk_threads(probe->bpf->links.adopt_threads, error);
        if (!nothing)
            return false;
        if (!probe->bpf->bss->adoption_steps)
            break;
    }
    return true;
}
