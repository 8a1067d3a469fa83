#include "cmd/commands.h"
#include "cmd/options.h"
#include "report/selection.h"
#include "store/store.h"

static void print_record(const struct record *record, void *output)
{
    output_row(output, record);
}

int cmd_report(int argc, char **argv, GError **error)
{
    g_auto(GStrv) stores = NULL;
    g_autofree char *job = NULL, *user = NULL, *queue = NULL, *since = NULL;
    const GOptionEntry entries[] = {
        STORES_OPTION(&stores),
        {"job", 0, 0, G_OPTION_ARG_FILENAME, &job, "Only this job id or job key", "JOB"},
        {"user", 0, 0, G_OPTION_ARG_FILENAME, &user, "Only this user's tasks", "USER"},
        {"queue", 0, 0, G_OPTION_ARG_FILENAME, &queue, "Only this queue's tasks", "QUEUE"},
        {"since", 0, 0, G_OPTION_ARG_FILENAME, &since, "Only tasks started since", "TIME"},
        {0},
    };
    const struct usage_text usage = {.summary = "Lists stored records."};
    enum format format;
    if (!options_parse(&argc, &argv, &usage, entries, &format, error))
        return EXIT_ERROR;
    struct store_filter filter = {.job = job, .user = user, .queue = queue};
    if (!since_parse(since, &filter.since, error))
        return EXIT_ERROR;
    g_autoptr(Output) output = output_open(stdout, format, record_fields, record_field_count);
    return store_read(stores, &filter, print_record, output, error) ? 0 : EXIT_ERROR;
}
