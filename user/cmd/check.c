#include "cmd/commands.h"
#include "cmd/options.h"
#include "task/tracker.h"

struct finding {
    const char *check;
    int64_t ok;
    const char *detail;
};

static const struct field finding_fields[] = {
    FIELD(struct finding, check, TEXT, "CHECK"),
    FIELD(struct finding, ok, FLAG, "OK"),
    FIELD(struct finding, detail, TEXT, "DETAIL"),
};

static bool report(struct output *output, const char *check, const char *good, GError **problem)
{
    bool ok = !*problem;
    output_row(output, &(struct finding){check, ok, ok ? good : (*problem)->message});
    g_clear_error(problem);
    return ok;
}

static bool check_all(struct output *output, bool verbose)
{
    GError *problem = NULL;
    probe_check_privileges(&problem);
    bool privileged = report(output, "privileges", "may load BPF programs", &problem);
    probe_check_btf(&problem);
    if (!report(output, "btf", "the kernel describes its types", &problem))
        return false;
    probe_check_kernel(&problem);
    if (!report(output, "kernel", "has the tracepoints, iterators and task storage", &problem) ||
        !privileged)
        return false;
    struct probe_options options = {.verbose = verbose, .max_trees = 1};
    G_GNUC_UNUSED g_autoptr(Tracker) tracker = tracker_new(&options, NULL, NULL, &problem);
    const char *counters = probe_has_atomic_counters()
                               ? "atomic, read at rss_stat; each thread may lag by 64 pages"
                               : "per-CPU, summed exactly before each change to the mappings";
    return report(output, "programs", "load and attach", &problem) &&
           report(output, "rss counters", counters, &problem);
}

int cmd_check(int argc, char **argv, GError **error)
{
    gboolean verbose = FALSE;
    const GOptionEntry entries[] = {OPTION_VERBOSE(&verbose), {0}};
    static const struct usage_text usage = {
        .summary = "Tells whether this node can run taskmeter, and if not, what to do. Exit status "
                   "1 means that it cannot."};
    enum format format;
    if (!options_parse(&argc, &argv, &usage, entries, &format, error))
        return EXIT_ERROR;
    struct output *output =
        output_open(stdout, format, finding_fields, G_N_ELEMENTS(finding_fields));
    bool ok = check_all(output, verbose);
    output_close(output);
    return ok ? 0 : EXIT_DIFFERS;
}
