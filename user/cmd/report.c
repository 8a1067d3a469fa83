#include "report/report.h"
#include "cmd/commands.h"
#include "cmd/conf_options.h"
#include "cmd/options.h"
#include "error.h"
#include "report/selection.h"

static struct {
    char **stores;
    struct conf_options conf;
    char *job, *user, *queue, *since, *by, *fields, *sort, *top, *format;
    gboolean over_grant, reverse;
} options;

static const GOptionEntry entries[] = {
    STORES_OPTION(&options.stores),
    {"job", 0, 0, G_OPTION_ARG_FILENAME, &options.job,
     "Only this job id, application id or job key", "JOB"},
    {"user", 0, 0, G_OPTION_ARG_FILENAME, &options.user, "Only this user's tasks", "USER"},
    {"queue", 0, 0, G_OPTION_ARG_FILENAME, &options.queue, "Only this queue's tasks", "QUEUE"},
    {"since", 0, 0, G_OPTION_ARG_FILENAME, &options.since,
     "Only tasks started since, say, 12h, 7d or 2026-03-01 (UTC)", "TIME"},
    {"over-grant", 0, 0, G_OPTION_ARG_NONE, &options.over_grant,
     "Only tasks whose peak was above their grant", NULL},
    {"by", 0, 0, G_OPTION_ARG_FILENAME, &options.by,
     "Rank totals for each job, key, user or queue by waste", "GROUP"},
    {"sort", 0, 0, G_OPTION_ARG_FILENAME, &options.sort,
     "Sort by a field: largest first, or text from A to Z", "FIELD"},
    {"reverse", 0, 0, G_OPTION_ARG_NONE, &options.reverse, "Sort the other way", NULL},
    {"top", 0, 0, G_OPTION_ARG_FILENAME, &options.top,
     "Only the first N rows; with no --sort, those that waste most", "N"},
    {"fields", 0, 0, G_OPTION_ARG_FILENAME, &options.fields,
     "The fields to print, with commas between", "LIST"},
    {"format", 0, 0, G_OPTION_ARG_FILENAME, &options.format, "table (default), json, csv or html",
     "FORMAT"},
    CONF_OPTIONS(options.conf),
    {0},
};

static bool read_report(struct report *report, GError **error)
{
    *report = (struct report){
        .stores = options.stores,
        .filter = {.job = options.job, .user = options.user, .queue = options.queue},
        .over_grant_only = options.over_grant,
        .fields = options.fields,
        .sort = options.sort,
        .reverse = options.reverse,
    };
    if (options.top && !g_ascii_string_to_signed(options.top, 10, 1, INT64_MAX, &report->top, NULL))
        return fail(error, "--top is '%s'. Give a whole number above 0.", options.top);
    if (options.by && !(report->grouping = grouping_find(options.by, error)))
        return false;
    return since_parse(options.since, &report->filter.since, error);
}

static bool print_html(const struct report *report, GError **error)
{
    if (options.fields)
        return fail(error, "the columns of the html report are fixed. Leave --fields out.");
    g_autoptr(Conf) conf = conf_options_load(&options.conf, error);
    return conf && report_print_html(report, conf, error);
}

static bool print(const struct report *report, GError **error)
{
    if (g_strcmp0(options.format, "html") == 0)
        return print_html(report, error);
    enum format format = FORMAT_TABLE;
    if (options.format && !format_parse(options.format, &format, NULL))
        return fail(error, "there is no format '%s'. Choose table, json, csv or html.",
                    options.format);
    if (options.conf.files || options.conf.definitions)
        return fail(error,
                    "--conf and -D are for the advice of the html report. Add --format html.");
    return report_print(report, format, error);
}

int cmd_report(int argc, char **argv, GError **error)
{
    static const struct usage_text usage = {
        .summary = "Lists stored records, or ranks jobs, users and queues by the memory that they\n"
                   "waste: (grant - peak) x wall time, in GB-hours."};
    G_GNUC_UNUSED g_autoptr(GPtrArray) words = conf_options_separate(&argc, &argv);
    struct report report;
    bool ok = options_parse(&argc, &argv, &usage, entries, NULL, error) &&
              read_report(&report, error) && print(&report, error);
    return ok ? 0 : EXIT_ERROR;
}
