#include "cmd/commands.h"
#include "cmd/options.h"
#include "error.h"
#include "verify/history.h"

int cmd_verify(int argc, char **argv, GError **error)
{
    static const struct usage_text usage = {
        .operands = "--history FILE...",
        .summary = "Checks the kernel's figures against Hadoop's counters.",
    };
    g_auto(GStrv) histories = NULL;
    g_auto(GStrv) stores = NULL;
    const GOptionEntry entries[] = {
        {"history", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &histories,
         "check the counters in a job history, or in a folder of them", "FILE"},
        {"store", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &stores,
         "where the records are; may be repeated", "DB"},
        {0},
    };
    enum format format;
    if (!options_parse(&argc, &argv, &usage, entries, &format, error))
        return EXIT_ERROR;
    if (!histories) {
        fail(error, "give --history FILE. See `%s --help`.", g_get_prgname());
        return EXIT_ERROR;
    }
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)histories);
    g_strv_builder_addv(builder, (const char **)argv);
    g_auto(GStrv) paths = g_strv_builder_end(builder);
    return verify_history(paths, stores, format, error);
}
