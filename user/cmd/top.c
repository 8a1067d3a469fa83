#include "agent/server.h"
#include "cmd/commands.h"
#include "cmd/options.h"
#include "error.h"
#include "top/screen.h"

#include <unistd.h>

static GPtrArray *read_once(struct source *source, const struct screen_options *options,
                            GError **error)
{
    if (options->root_pid)
        return source_processes(source, options->root_pid, error);
    /* CPU use is a rate, so it takes two readings. */
    g_autoptr(GPtrArray) first = source_tasks(source, error);
    if (!first || !first->len)
        return g_steal_pointer(&first);
    g_usleep(options->interval_ms * 1000UL);
    return source_tasks(source, error);
}

static bool print_once(struct source *source, const struct screen_options *options,
                       enum format format, GError **error)
{
    g_autoptr(GPtrArray) rows = read_once(source, options, error);
    if (!rows)
        return false;
    const struct view *view = options->root_pid ? &options->processes : &options->tasks;
    const struct live_layout *layout = view->layout;
    g_autoptr(GPtrArray) shown = view_select(view, rows);
    struct output *output =
        output_open(stdout, format, layout->fields,
                    format == FORMAT_TABLE ? layout->table_field_count : layout->field_count);
    for (unsigned i = 0; i < shown->len; i++)
        output_row(output, shown->pdata[i]);
    output_close(output);
    return true;
}

int cmd_top(int argc, char **argv, GError **error)
{
    g_autofree char *address = NULL, *sort = NULL, *filter = NULL;
    gboolean once = FALSE, reverse = FALSE;
    double interval = 1;
    int pid = 0;
    const GOptionEntry entries[] = {
        {"agent", 0, 0, G_OPTION_ARG_FILENAME, &address,
         "Where the agent listens (default " SERVER_DEFAULT_ADDRESS ")", "HOST:PORT"},
        {"sort", 0, 0, G_OPTION_ARG_FILENAME, &sort,
         "Sort by this field, largest first (default cpu_percent)", "FIELD"},
        {"reverse", 0, 0, G_OPTION_ARG_NONE, &reverse, "Sort the other way", NULL},
        {"filter", 0, 0, G_OPTION_ARG_FILENAME, &filter,
         "Show tasks with this in their id, kind, user, queue or job", "TEXT"},
        {"pid", 0, 0, G_OPTION_ARG_INT, &pid, "Show the processes of the task with this root",
         "PID"},
        {"interval", 0, 0, G_OPTION_ARG_DOUBLE, &interval, "Time between readings (default 1)",
         "SECONDS"},
        {"once", 0, 0, G_OPTION_ARG_NONE, &once, "Print the list after one interval, and exit",
         NULL},
        {0},
    };
    static const struct usage_text usage = {
        .summary = "Shows the tasks that are running now. Root and members of the group taskmeter "
                   "see all of them; others see their own.",
    };
    enum format format;
    if (!options_parse(&argc, &argv, &usage, entries, &format, error))
        return EXIT_ERROR;
    if (!(interval >= 0.1 && interval <= 3600)) {
        fail(error, "--interval is %g. Give from 0.1 to 3600 seconds.", interval);
        return EXIT_ERROR;
    }
    if (pid < 0 || (pid && filter)) {
        fail(error, "--pid takes a number from the PID column, and no --filter.");
        return EXIT_ERROR;
    }

    struct screen_options options = {
        .tasks = {.layout = &live_tasks, .filter = filter},
        .processes = {.layout = &live_processes},
        .root_pid = pid,
        .interval_ms = interval * 1000,
    };
    view_sort_by(&options.tasks, "cpu_percent", NULL);
    view_sort_by(&options.processes, "memory_bytes", NULL);
    struct view *first = pid ? &options.processes : &options.tasks;
    first->reversed = reverse;
    if (sort && !view_sort_by(first, sort, error))
        return EXIT_ERROR;
    g_autoptr(Source) source = source_new(address ?: SERVER_DEFAULT_ADDRESS, error);
    if (!source)
        return EXIT_ERROR;
    once = once || format != FORMAT_TABLE || !isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO);
    bool shown =
        once ? print_once(source, &options, format, error) : screen_run(source, &options, error);
    return shown ? 0 : EXIT_ERROR;
}
