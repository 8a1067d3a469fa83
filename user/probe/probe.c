/* Loads and attaches the programs. */
#include "probe/loaded.h"

#include "error.h"
#include "identity/identity.h"

#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

G_STATIC_ASSERT((int)PROBE_MAX_PROCESSES == (int)MAX_SPACES);

static int print_log(G_GNUC_UNUSED enum libbpf_print_level level, const char *format,
                     va_list arguments)
{
    return vfprintf(stderr, format, arguments);
}

static bool list_patterns(struct probe *probe, const struct probe_options *options, GError **error)
{
    probe->variables = g_ptr_array_new_with_free_func(g_free);
    probe->scripts = g_ptr_array_new_with_free_func(g_free);
    for (char *const *name = options->variables; name && *name; name++) {
        if (!**name || strchr(*name, '=') || strlen(*name) >= VARIABLE_PATTERN_BYTES)
            return fail(error,
                        "'%s' cannot be tracked. Give a variable's name alone, of 1 to %d "
                        "bytes.",
                        *name, VARIABLE_PATTERN_BYTES - 1);
        if (probe->variables->len == MAX_VARIABLES - 1)
            return fail(error, "too many variables to track. Give at most %d.", MAX_VARIABLES - 1);
        g_ptr_array_add(probe->variables, g_strconcat(*name, "=", NULL));
    }
    if (options->find_containers) {
        static const char *const scripts[MAX_SCRIPTS] = {YARN_SCRIPTS};
        g_ptr_array_add(probe->variables, g_strdup(YARN_VARIABLE_PREFIX));
        for (int i = 0; i < MAX_SCRIPTS; i++)
            g_ptr_array_add(probe->scripts, g_strconcat("/", scripts[i], NULL));
    }
    g_ptr_array_add(probe->variables, NULL);
    g_ptr_array_add(probe->scripts, NULL);
    return true;
}

static struct pattern pattern_at(size_t offset, const char *text, size_t length)
{
    struct pattern pattern = {.length = length};
    memcpy((char *)pattern.text + offset, text, length);
    memset((char *)pattern.mask + offset, 0xff, length);
    return pattern;
}

void probe_match_launches(struct probe *probe)
{
    struct patterns patterns = {0};
    struct pattern *next = patterns.variables;
    for (char *const *prefix = probe_variables(probe); *prefix; prefix++) {
        *next++ = pattern_at(0, *prefix, strlen(*prefix));
        patterns.initials |= 1ULL << (unsigned char)**prefix % 64;
        patterns.seconds |= 1ULL << (unsigned char)(*prefix)[1] % 64;
    }
    next = patterns.scripts;
    for (char *const *ending = probe_scripts(probe); *ending; ending++) {
        size_t length = strlen(*ending) + 1;
        *next++ = pattern_at(SCRIPT_PATTERN_BYTES - length, *ending, length);
    }
    probe->bpf->bss->patterns = patterns;
}

static bool configure(struct probe *probe, const struct probe_options *options, GError **error)
{
    int cpus = libbpf_num_possible_cpus();
    if (cpus < 1 || cpus > MAX_CPUS)
        return fail(error,
                    "cannot work with %d possible CPUs. Mount /sys, and boot with nr_cpus=%d "
                    "or fewer.",
                    cpus, MAX_CPUS);
    int page = getpagesize();
    int ring = options->ring_bytes ?: PROBE_DEFAULT_RING;
    int trees = options->one_command ? 1 : options->max_trees ?: PROBE_DEFAULT_TREES;
    int spaces = options->max_processes ?: MAX_SPACES;
    if (trees < 1 || trees > 1 << 20 || spaces < 1 || spaces > MAX_SPACES || ring < 1 ||
        ring > 1 << 28)
        return fail(error,
                    "a size is out of range. Give up to %d trees, %d processes and %d bytes "
                    "of ring.",
                    1 << 20, MAX_SPACES, 1 << 28);

    struct taskmeter_bpf *bpf = probe->bpf;
    bpf->rodata->cpu_count = cpus;
    bpf->rodata->loader_page_bytes = page;
    bpf->rodata->pages_per_huge_page = page / sizeof(uint64_t);
    bpf->rodata->spaces_per_tree = spaces;
    bpf->rodata->matches_launches = !options->one_command;
    bpf_map__set_max_entries(bpf->maps.trees, trees);
    bpf_map__set_max_entries(bpf->maps.usages, trees);
    bpf_map__set_max_entries(bpf->maps.labels, trees);
    bpf_map__set_max_entries(bpf->maps.rosters, trees + 4 * MAX_ROSTERS);
    bpf_map__set_max_entries(bpf->maps.families, trees + MAX_SPACES);
    bpf_map__set_max_entries(bpf->maps.events, 1U << g_bit_storage(MAX(ring, page) - 1));
    bpf_program__set_autoload(bpf->progs.adopt_threads, !options->one_command);
    bpf_program__set_autoload(bpf->progs.read_tree, !options->rarely_queried);
    bpf_program__set_autoload(bpf->progs.read_threads, !options->rarely_queried);
    probe->cpu_usages = g_new(struct usage, cpus);
    return true;
}

static const char *tracepoint_of(const struct taskmeter_bpf *bpf, const struct bpf_program *hook)
{
    /* Which tracepoint comes before a fall in memory follows from how the kernel keeps RSS. */
    if (hook == bpf->progs.on_mm_change && probe_has_atomic_counters())
        return "rss_stat";
    return bpf_program__section_name(hook) + strlen(HOOK_PREFIX);
}

static bool name_tracepoints(struct taskmeter_bpf *bpf)
{
    struct bpf_program *program;
    bpf_object__for_each_program (program, bpf->obj)
        if (is_hook(program) && bpf_program__autoload(program) &&
            bpf_program__set_attach_target(program, 0, tracepoint_of(bpf, program)) != 0)
            return false;
    return true;
}

static bool attach_hooks(struct probe *probe)
{
    const struct bpf_object_skeleton *skeleton = probe->bpf->skeleton;
    for (int i = 0; i < skeleton->prog_cnt; i++) {
        const struct bpf_prog_skeleton *entry = &skeleton->progs[i];
        if (!is_hook(*entry->prog))
            continue;
        *entry->link = bpf_program__attach_trace(*entry->prog);
        if (!*entry->link)
            return false;
        probe->hooks[probe->hook_count++] =
            fcntl(bpf_program__fd(*entry->prog), F_DUPFD_CLOEXEC, 3);
    }
    return true;
}

static int on_event(void *context, void *data, G_GNUC_UNUSED size_t size)
{
    struct probe *probe = context;
    probe->handle(data, probe->handler_context);
    return 0;
}

static bool load(struct probe *probe)
{
    struct taskmeter_bpf *bpf = probe->bpf;
    LIBBPF_OPTS(bpf_test_run_opts, once);
    if (!name_tracepoints(bpf) || !verifiers_load(bpf) ||
        bpf_prog_test_run_opts(bpf_program__fd(bpf->progs.calibrate), &once) != 0)
        return false;
    probe->ring = ring_buffer__new(bpf_map__fd(bpf->maps.events), on_event, probe, NULL);
    /* The skeleton attaches what has no link yet. */
    return probe->ring && (probe->resumed || attach_hooks(probe)) &&
           taskmeter_bpf__attach(bpf) == 0;
}

static bool explain_refusal(GError **error)
{
    int cause = errno;
    if (!probe_check_kernel(error))
        return false;
    if (cause == EPERM)
        return fail(error, "the kernel does not let this process load BPF programs. Run it as the "
                           "host's root, outside any user namespace, seccomp filter or lockdown.");
    return fail(error,
                "the kernel refused the BPF programs: %s. It must be Linux 5.14 or later; "
                "--verbose shows the log.",
                g_strerror(cause));
}

/* Loads the two reading programs alone, on the maps that the hooks use. */
static bool load_queries(struct taskmeter_bpf *queries, const struct taskmeter_bpf *hooks)
{
    struct bpf_program *program;
    bpf_object__for_each_program (program, queries->obj)
        bpf_program__set_autoload(program, program == queries->progs.read_tree ||
                                               program == queries->progs.read_threads);
    struct bpf_map *map = NULL;
    const struct bpf_map *loaded;
    bpf_object__for_each_map (loaded, hooks->obj) {
        map = bpf_object__next_map(queries->obj, map);
        if (bpf_map__reuse_fd(map, bpf_map__fd(loaded)) != 0)
            return false;
    }
    return taskmeter_bpf__load(queries) == 0 && taskmeter_bpf__attach(queries) == 0;
}

const struct taskmeter_bpf *probe_queries(struct probe *probe, GError **error)
{
    if (probe->bpf->links.read_threads)
        return probe->bpf;
    if (!probe->late_queries) {
        probe->late_queries = taskmeter_bpf__open();
        if (!probe->late_queries || !load_queries(probe->late_queries, probe->bpf)) {
            explain_refusal(error);
            g_clear_pointer(&probe->late_queries, taskmeter_bpf__destroy);
        }
    }
    return probe->late_queries;
}

static bool start(struct probe *probe, const struct probe_options *options, GError **error)
{
    if (!list_patterns(probe, options, error) || !probe_check_privileges(error) ||
        !probe_check_btf(error))
        return false;
    libbpf_set_print(options->verbose ? print_log : NULL);
    if (!options->verbose)
        verifiers_enlist();
    probe->bpf = taskmeter_bpf__open();
    if (!probe->bpf)
        return explain_refusal(error);
    const char *pins = options->pin_folder;
    if (!configure(probe, options, error) ||
        (pins && !pins_reuse(probe, pins, &probe->resumed, error)))
        return false;
    /* Once the kernel's BTF is freed, glibc would keep free blocks of its size for good. */
    mallopt(M_MMAP_THRESHOLD, 128 << 10);
    if (!load(probe))
        return explain_refusal(error);
    return !pins || probe->resumed || pins_save(probe, pins, error);
}

struct probe *probe_open(const struct probe_options *options, GError **error)
{
    struct probe *probe = g_new0(struct probe, 1);
    if (start(probe, options, error))
        return probe;
    probe_close(probe);
    return NULL;
}

void probe_close(struct probe *probe)
{
    for (int i = 0; i < probe->hook_count; i++)
        close(probe->hooks[i]);
    ring_buffer__free(probe->ring);
    taskmeter_bpf__destroy(probe->late_queries);
    taskmeter_bpf__destroy(probe->bpf);
    g_ptr_array_unref(probe->variables);
    g_ptr_array_unref(probe->scripts);
    g_free(probe->cpu_usages);
    g_free(probe);
}

bool probe_resumed(const struct probe *probe)
{
    return probe->resumed;
}

bool probe_counts_waits(const struct probe *probe)
{
    return probe->bpf->bss->counts_waits;
}

char *const *probe_variables(const struct probe *probe)
{
    return (char *const *)probe->variables->pdata;
}

char *const *probe_scripts(const struct probe *probe)
{
    return (char *const *)probe->scripts->pdata;
}

int probe_event_fd(const struct probe *probe)
{
    return bpf_map__fd(probe->bpf->maps.events);
}

void probe_take_events(struct probe *probe, event_handler *handle, void *context)
{
    probe->handle = handle;
    probe->handler_context = context;
    ring_buffer__consume(probe->ring);
}

void probe_health(struct probe *probe, struct probe_health *health)
{
    const struct losses *losses = &probe->bpf->bss->losses;
    *health = (struct probe_health){.untracked_trees = losses->trees,
                                    .lost_members = losses->members,
                                    .lost_wakeups = losses->wakeups};
    for (int i = 0; i < probe->hook_count; i++) {
        struct bpf_prog_info info = {0};
        bpf_obj_get_info_by_fd(probe->hooks[i], &info, &(__u32){sizeof info});
        health->skipped_programs += info.recursion_misses;
        health->program_run_ns += info.run_time_ns;
    }
}
