#include "cmd/commands.h"
#include "cmd/options.h"
#include "error.h"
#include "report/selection.h"
#include "verify/history.h"
#include "verify/live.h"
#include "verify/poller.h"

enum { MAX_SECONDS = 24 * 60 * 60 };

static const struct usage_text usage = {
    .operands = "--pid PID | --all | -- CMD... | --history FILE...",
    .summary = "Checks the kernel's figures against procfs, or against Hadoop's counters.\n"
               "Exits 0 if all agree or are explained, 1 if something differs, and 2 on an error.",
};

static bool parse_pid(const char *text, pid_t *pid, GError **error)
{
    gint64 number;
    if (!g_ascii_string_to_signed(text, 10, 1, G_MAXINT32, &number, NULL))
        return fail(error, "'%s' is not a pid. Give --pid one number above 0.", text);
    *pid = number;
    return true;
}

static bool parse_seconds(const char *text, double *seconds, GError **error)
{
    char *end;
    *seconds = g_ascii_strtod(text, &end);
    return (end != text && !*end && *seconds >= 0 && *seconds <= MAX_SECONDS) ||
           fail(error, "--seconds cannot be '%s'. Give a number from 0 to %d.", text, MAX_SECONDS);
}

static int refuse(GError **error, const char *problem)
{
    fail(error, "%s. See `%s --help`.", problem, g_get_prgname());
    return EXIT_ERROR;
}

/* With --history the operands are files, and options may follow them. */
static bool has_history_option(char **argv)
{
    for (; *argv && !g_str_equal(*argv, "--"); argv++)
        if (g_str_equal(*argv, "--history") || g_str_has_prefix(*argv, "--history="))
            return true;
    return false;
}

int cmd_verify(int argc, char **argv, GError **error)
{
    g_autofree char *pid_text = NULL;
    g_autofree char *seconds_text = NULL;
    g_auto(GStrv) histories = NULL;
    g_auto(GStrv) stores = NULL;
    g_auto(GStrv) variables = NULL;
    gboolean all = FALSE, verbose = FALSE;
    const GOptionEntry entries[] = {
        {"pid", 0, 0, G_OPTION_ARG_FILENAME, &pid_text, "check a process and its descendants",
         "PID"},
        {"all", 0, 0, G_OPTION_ARG_NONE, &all, "check every task on this node", NULL},
        {"track-env", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &variables,
         "with --all, also the trees that this variable names", "NAME"},
        {"seconds", 0, 0, G_OPTION_ARG_FILENAME, &seconds_text,
         "how long --pid and --all watch (default 3)", "N"},
        {"history", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &histories,
         "check the counters in a job history, or in a folder of them", "FILE"},
        STORES_OPTION(&stores),
        OPTION_VERBOSE(&verbose),
        {0},
    };
    struct usage_text form = usage;
    form.runs_command = !has_history_option(argv);
    enum format format;
    if (!options_parse(&argc, &argv, &form, entries, &format, error))
        return EXIT_ERROR;

    bool command = argc > 0 && !histories;
    if (!!pid_text + all + command + !!histories != 1)
        return refuse(error, "give exactly one of --pid PID, --all, -- CMD and --history FILE");
    if (stores && !histories)
        return refuse(error, "--store goes only with --history");
    if (variables && !all)
        return refuse(error, "--track-env goes only with --all");
    if (seconds_text && !pid_text && !all)
        return refuse(error, "--seconds goes only with --pid or --all");

    if (histories) {
        g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
        g_strv_builder_addv(builder, (const char **)histories);
        g_strv_builder_addv(builder, (const char **)argv);
        g_auto(GStrv) paths = g_strv_builder_end(builder);
        return verify_history(paths, stores, format, error);
    }
    if (command)
        return verify_command(argv, verbose, format, error);

    pid_t pid = 0;
    double seconds = POLLER_INTERVAL_MS / 1000.0;
    if ((pid_text && !parse_pid(pid_text, &pid, error)) ||
        (seconds_text && !parse_seconds(seconds_text, &seconds, error)))
        return EXIT_ERROR;
    const struct probe_options probe = {
        .find_containers = all, .variables = variables, .verbose = verbose};
    return verify_running(pid, &probe, seconds, format, error);
}
