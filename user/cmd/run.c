#include "cmd/commands.h"
#include "cmd/options.h"
#include "error.h"
#include "store/store.h"
#include "task/command.h"

#include <errno.h>

enum { STORE_WAIT_MS = 30000 };

static bool print_record(FILE *to, enum format format, const struct record *record, GError **error)
{
    output_one(to, format, record_fields, record_field_count, record);
    return (fflush(to) == 0 && !ferror(to)) ||
           fail(error, "cannot write the record: %s. Check where it is sent.", g_strerror(errno));
}

int cmd_run(int argc, char **argv, GError **error)
{
    g_autofree char *output_path = NULL, *store_path = NULL, *job = NULL, *user = NULL;
    gint64 input_bytes = UNKNOWN;
    gboolean wait_tree = FALSE, verbose = FALSE;
    int max_processes = 0;
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output_path,
         "write the record here, not to standard error", "FILE"},
        {"store", 0, 0, G_OPTION_ARG_FILENAME, &store_path, "also keep the record here", "DB"},
        {"job", 0, 0, G_OPTION_ARG_FILENAME, &job, "the recurring job that this is a run of",
         "KEY"},
        {"input-bytes", 0, 0, G_OPTION_ARG_INT64, &input_bytes, "the size of its input", "N"},
        {"wait-tree", 0, 0, G_OPTION_ARG_NONE, &wait_tree, "wait for its descendants too", NULL},
        {"user", 0, 0, G_OPTION_ARG_FILENAME, &user, "run it as this user", "USER"},
        OPTION_MAX_PROCESSES(&max_processes),
        OPTION_VERBOSE(&verbose),
        {0},
    };
    static const struct usage_text usage = {
        "-- COMMAND [ARGUMENT...]", "Measures a command and everything that it starts.", true};
    enum format format;
    if (!options_parse(&argc, &argv, &usage, entries, &format, error))
        return COMMAND_NOT_STARTED;
    if (argc == 0 || (known(input_bytes) && input_bytes < 0)) {
        fail(error, argc ? "--input-bytes is negative. Give a size in bytes."
                         : "there is no command to run. Try: taskmeter run -- sleep 1");
        return COMMAND_NOT_STARTED;
    }

    /* What can fail does so before the command has done any work. */
    if (!probe_check_privileges(error))
        return COMMAND_NOT_STARTED;
    g_autoptr(Store) store = store_path ? store_open(store_path, error) : NULL;
    if (store_path && !store)
        return COMMAND_NOT_STARTED;
    FILE *to = output_path ? fopen(output_path, "we") : stderr;
    if (!to) {
        fail(error, "cannot write %s: %s. Give -o another file.", output_path, g_strerror(errno));
        return COMMAND_NOT_STARTED;
    }

    struct command_run run = {
        .argv = argv, .user = user, .wait_tree = wait_tree, .max_processes = max_processes};
    g_autoptr(Record) record = NULL;
    int status = command_measure(&run, verbose, &record, error);
    bool kept = false;
    if (record) {
        record_set_text(&record->job_key, job);
        record->input_bytes = input_bytes;
        kept = print_record(to, format, record, error);
        kept &= !store || store_put(store, &record, 1, STORE_WAIT_MS, kept ? error : NULL);
    }
    if (output_path)
        fclose(to);
    return kept || status != 0 ? status : COMMAND_NOT_STARTED;
}
