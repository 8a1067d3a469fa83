#include "cmd/commands.h"
#include "cmd/options.h"
#include "compare/comparison.h"
#include "error.h"
#include "report/selection.h"

int cmd_compare(int argc, char **argv, GError **error)
{
    static const struct usage_text usage = {
        .operands = "JOB_A JOB_B",
        .summary = "Sets two jobs side by side, by kind of task, and tells which differences are\n"
                   "more than noise. A JOB is a job id, or a job key for all of that job's runs.",
    };
    g_auto(GStrv) stores = NULL;
    g_autofree char *user = NULL;
    const GOptionEntry entries[] = {
        STORES_OPTION(&stores),
        {"user", 0, 0, G_OPTION_ARG_FILENAME, &user, "Only this user's jobs", "USER"},
        {0},
    };
    enum format format;
    if (!options_parse(&argc, &argv, &usage, entries, &format, error))
        return EXIT_ERROR;
    if (argc != 2 || !*argv[0] || !*argv[1]) {
        fail(error, "name two jobs, each by its id or key. See `%s --help`.", g_get_prgname());
        return EXIT_ERROR;
    }
    g_autoptr(Side) a = side_read(argv[0], user, stores, error);
    g_autoptr(Side) b = a ? side_read(argv[1], user, stores, error) : NULL;
    if (!b)
        return EXIT_ERROR;
    comparison_print(a, b, format);
    return 0;
}
