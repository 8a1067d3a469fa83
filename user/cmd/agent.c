#include "agent/agent.h"
#include "agent/server.h"
#include "cmd/commands.h"
#include "cmd/options.h"
#include "error.h"
#include "hadoop/container.h"

static void add_entries(GArray *all, const GOptionEntry *entries)
{
    for (; entries->long_name; entries++)
        g_array_append_vals(all, entries, 1);
}

int cmd_agent(int argc, char **argv, GError **error)
{
    g_autofree char *store_path = NULL, *address = NULL;
    g_auto(GStrv) variables = NULL;
    gboolean detach = FALSE, verbose = FALSE;
    int max_mb = STORE_DEFAULT_MAX_BYTES >> 20, max_days = STORE_DEFAULT_MAX_AGE_DAYS;
    struct probe_options probe = {.find_containers = true};
    const GOptionEntry own_entries[] = {
        {"store", 0, 0, G_OPTION_ARG_FILENAME, &store_path,
         "where records go (" STORE_DEFAULT_PATH ")", "DB"},
        {"listen", 0, 0, G_OPTION_ARG_FILENAME, &address,
         "where /metrics is served (" SERVER_DEFAULT_ADDRESS ")", "HOST:PORT"},
        {"track-env", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &variables,
         "also track each program started with this variable, under its value", "NAME"},
        {"detach", 0, 0, G_OPTION_ARG_NONE, &detach,
         "store what a killed agent left attached, detach it, and exit", NULL},
        {"store-max-mb", 0, 0, G_OPTION_ARG_INT, &max_mb,
         "drop the oldest records beyond this size (1024)", "MB"},
        {"store-max-days", 0, 0, G_OPTION_ARG_INT, &max_days, "drop older records (90)", "DAYS"},
        {"max-trees", 0, 0, G_OPTION_ARG_INT, &probe.max_trees,
         "room for tasks that run or wait to be stored (16384)", "N"},
        OPTION_MAX_PROCESSES(&probe.max_processes),
        {"ring-bytes", 0, 0, G_OPTION_ARG_INT, &probe.ring_bytes,
         "room for the kernel's notices to the agent (1048576)", "N"},
        OPTION_VERBOSE(&verbose),
        {0},
    };
    g_autoptr(GArray) entries = g_array_new(TRUE, TRUE, sizeof(GOptionEntry));
    add_entries(entries, own_entries);
    add_entries(entries, server_options);
    add_entries(entries, container_options);
    static const struct usage_text usage = {
        .summary = "Finds this node's tasks, stores a record as each ends, and serves /metrics."};
    if (!options_parse(&argc, &argv, &usage, (GOptionEntry *)entries->data, NULL, error))
        return EXIT_ERROR;
    if (max_mb < 1 || max_days < 1) {
        fail(error, "the store's bounds would keep nothing. Give at least 1 MB and 1 day.");
        return EXIT_ERROR;
    }

    probe.variables = variables;
    probe.verbose = verbose;
    struct agent_options options = {store_path ?: STORE_DEFAULT_PATH,
                                    address ?: SERVER_DEFAULT_ADDRESS,
                                    {(int64_t)max_mb << 20, max_days},
                                    probe};
    return (detach ? agent_detach : agent_run)(&options, error) ? 0 : EXIT_ERROR;
}
