#include "cmd/commands.h"
#include "cmd/conf_options.h"
#include "cmd/options.h"
#include "error.h"
#include "explain/explanation.h"
#include "report/selection.h"
#include "sizing/recurring_jobs.h"
#include "store/store.h"

/* A container has one record, but a command's name may have any number. */
enum { MAX_SHOWN = 10 };

struct matches {
    GList *newest; /* oldest first */
    size_t count;
};

static int by_start(const void *a, const void *b)
{
    const struct record *first = a, *second = b;
    return (first->start_time > second->start_time) - (first->start_time < second->start_time);
}

static void keep_newest(const struct record *record, void *context)
{
    struct matches *matches = context;
    matches->newest = g_list_insert_sorted(matches->newest, record_copy(record), by_start);
    if (++matches->count > MAX_SHOWN) {
        record_free(matches->newest->data);
        matches->newest = g_list_delete_link(matches->newest, matches->newest);
    }
}

static bool explain(struct explanation *explanation, const struct record *record, char **stores,
                    const struct conf *conf, GError **error)
{
    g_autoptr(GTree) jobs = recurring_jobs_new();
    const struct store_filter filter = {.job = record->job_key ?: record->job_id,
                                        .user = record->user};
    if (filter.job && !store_read(stores, &filter, recurring_jobs_add, jobs, error))
        return false;
    const struct recurring_job *job = recurring_jobs_find(jobs, record);
    g_autoptr(GArray) alone = samples_new();
    samples_add(alone, record);
    return explanation_make(explanation, record, conf, job ? job->samples : alone, error);
}

static GArray *explanation_fields(void)
{
    static const struct field added[] = {
        FIELD(struct explanation, ending, TEXT, "ENDING"),
        FIELD(struct explanation, request_mb, MEGABYTES, "REQUEST"),
        FIELD(struct explanation, heap_mb, MEGABYTES, "HEAP"),
        FIELD(struct explanation, advice, TEXT, "ADVICE"),
        FIELD(struct explanation, options, TEXT, "OPTIONS"),
    };
    G_STATIC_ASSERT(offsetof(struct explanation, record) == 0);
    GArray *fields = g_array_new(FALSE, FALSE, sizeof(struct field));
    g_array_append_vals(fields, record_fields, record_field_count);
    return g_array_append_vals(fields, added, G_N_ELEMENTS(added));
}

static bool print_all(GList *records, char **stores, const struct conf *conf, enum format format,
                      GError **error)
{
    g_autoptr(GArray) fields = explanation_fields();
    g_autoptr(Output) output = NULL;
    if (format != FORMAT_TABLE)
        output = output_open(stdout, format, (void *)fields->data, fields->len);
    for (GList *each = records; each; each = each->next) {
        g_auto(Explanation) explanation = {0};
        if (!explain(&explanation, each->data, stores, conf, error))
            return false;
        if (output) {
            output_row(output, &explanation);
        } else {
            fputs(each->prev ? "\n" : "", stdout);
            explanation_print(stdout, &explanation);
        }
    }
    return true;
}

int cmd_explain(int argc, char **argv, GError **error)
{
    static const struct usage_text usage = {
        .operands = "ID",
        .summary = "Tells how an attempt or a container ended, who held what at its peak, and what "
                   "to change."};
    g_auto(GStrv) stores = NULL;
    static struct conf_options conf_options;
    const GOptionEntry entries[] = {
        STORES_OPTION(&stores),
        CONF_OPTIONS(conf_options),
        {0},
    };
    enum format format;
    G_GNUC_UNUSED g_autoptr(GPtrArray) words = conf_options_separate(&argc, &argv);
    if (!options_parse(&argc, &argv, &usage, entries, &format, error))
        return EXIT_ERROR;
    if (argc != 1 || !*g_strstrip(argv[0])) {
        fail(error, "give one attempt or container id. `taskmeter report` lists them.");
        return EXIT_ERROR;
    }
    g_autoptr(Conf) conf = conf_options_load(&conf_options, error);
    if (!conf)
        return EXIT_ERROR;

    struct matches matches = {0};
    bool read =
        store_read(stores, &(struct store_filter){.id = argv[0]}, keep_newest, &matches, error);
    g_autolist(Record) records = matches.newest;
    if (!read)
        return EXIT_ERROR;
    if (!records) {
        fail(error,
             "no record has the id '%s'. A task is stored when it ends, on its own node: name "
             "that store with --store. For a whole job, use `taskmeter report --job`.",
             argv[0]);
        return EXIT_ERROR;
    }
    if (matches.count > MAX_SHOWN)
        say("%zu records have this id; these are the newest %d", matches.count, MAX_SHOWN);
    return print_all(records, stores, conf, format, error) ? 0 : EXIT_ERROR;
}
