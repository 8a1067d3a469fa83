#include "store/export.h"
#include "cmd/commands.h"
#include "cmd/options.h"
#include "error.h"

static const struct field file_fields[] = {
    FIELD(struct exported_file, records, COUNT, "RECORDS"),
    FIELD(struct exported_file, path, TEXT, "FILE"),
};

static void print_file(const struct exported_file *file, void *output)
{
    output_row(output, file);
}

int cmd_export(int argc, char **argv, GError **error)
{
    g_auto(GStrv) stores = NULL;
    gboolean again = FALSE;
    const GOptionEntry entries[] = {
        {"store", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &stores,
         "A store, or a folder of them; may be repeated", "PATH"},
        {"all", 0, 0, G_OPTION_ARG_NONE, &again, "Also write what went to FOLDER before", NULL},
        {0},
    };
    const struct usage_text usage = {
        .operands = "FOLDER",
        .summary = "Writes the records that FOLDER has not been sent as JSON Lines, in\n"
                   "FOLDER/date=YYYY-MM-DD/, and lists the new files. It is safe to repeat.",
    };
    enum format format;
    if (!options_parse(&argc, &argv, &usage, entries, &format, error))
        return EXIT_ERROR;
    if (argc != 1 || !**argv) {
        fail(error, "name one folder to write to: taskmeter export [--store DB] FOLDER");
        return EXIT_ERROR;
    }
    if (g_regex_match_simple("^[a-z0-9]+://", argv[0], G_REGEX_RAW, 0)) {
        fail(error, "%s is a URL. Export to a local folder, and upload that.", argv[0]);
        return EXIT_ERROR;
    }
    g_autoptr(Output) output = output_open(stdout, format, file_fields, G_N_ELEMENTS(file_fields));
    struct export_request request = {argv[0], again, print_file, output};
    return store_export(stores, &request, error) ? 0 : EXIT_ERROR;
}
