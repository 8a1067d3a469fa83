#include "cmd/autoset_print.h"
#include "cmd/commands.h"
#include "cmd/conf_options.h"
#include "cmd/options.h"
#include "error.h"
#include "hadoop/splits.h"
#include "report/selection.h"
#include "sizing/job_key.h"
#include "sizing/job_lookup.h"

static struct {
    char *input_bytes, *splits, *job, *user, *format;
    char **stores, **uids;
    struct conf_options conf;
    gboolean backtest;
} options;

static const GOptionEntry entries[] = {
    {"input-bytes", 0, 0, G_OPTION_ARG_FILENAME, &options.input_bytes,
     "The largest split, or a command's input; may end in k, m, g or t", "N"},
    {"splits", 0, 0, G_OPTION_ARG_FILENAME, &options.splits, "A job.splitmetainfo", "FILE"},
    {"job", 0, 0, G_OPTION_ARG_FILENAME, &options.job,
     "Learn from the stored runs of this job key, or of this job id's key", "JOB"},
    CONF_OPTIONS(options.conf),
    STORES_OPTION(&options.stores),
    {"user", 0, 0, G_OPTION_ARG_FILENAME, &options.user, "Whose runs to learn from", "USER"},
    {"uid", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options.uids,
     "The account that their tasks ran as; may be repeated", "UID"},
    {"backtest", 0, 0, G_OPTION_ARG_NONE, &options.backtest,
     "Replay the stored runs, and compare ways to size them", NULL},
    {"format", 0, 0, G_OPTION_ARG_FILENAME, &options.format,
     "table (default), json, csv, hadoop (-D options) or xml", "FORMAT"},
    {0},
};

static bool read_uids(GArray *uids, GError **error)
{
    for (char **text = options.uids; text && *text; text++) {
        int64_t uid;
        if (!g_ascii_string_to_signed(*text, 10, 0, UINT32_MAX, &uid, NULL))
            return fail(error, "--uid '%s' is not a number. `id -u NAME` prints one.", *text);
        g_array_append_val(uids, uid);
    }
    return true;
}

struct input {
    GArray *splits;
    int64_t largest_bytes, total_bytes;
};

static bool read_input(struct input *input, GError **error)
{
    *input = (struct input){NULL, UNKNOWN, UNKNOWN};
    if (options.input_bytes && options.splits)
        return fail(error, "--input-bytes and --splits both give the input. Use one.");
    if (options.input_bytes)
        return (conf_parse_bytes(g_strstrip(options.input_bytes), &input->largest_bytes) &&
                input->largest_bytes >= 0) ||
               fail(error, "--input-bytes is '%s'. Give a whole number, such as 134217728 or 128m.",
                    options.input_bytes);
    if (!options.splits)
        return true;
    if (!(input->splits = splits_read(options.splits, error)))
        return false;
    input->largest_bytes = input->total_bytes = 0;
    for (size_t i = 0; i < input->splits->len; i++) {
        int64_t bytes = g_array_index(input->splits, int64_t, i);
        input->largest_bytes = MAX(input->largest_bytes, bytes);
        input->total_bytes = capped_sum(input->total_bytes, bytes);
    }
    return true;
}

/* With only the largest split to go by, the whole input is taken to grow as that does. */
static int64_t reducer_input(const struct input *input, const struct advisor *reducers,
                             const struct advisor *maps)
{
    if (input->splits || !maps || maps->model.most_bytes <= 0 || !known(reducers->model.most_bytes))
        return input->total_bytes;
    double growth = MAX(1, (double)input->largest_bytes / maps->model.most_bytes);
    return MIN(reducers->model.most_bytes * growth, 0x1p62);
}

static void clear_kind(void *kind)
{
    advisor_free(((struct sized_kind *)kind)->advisor);
}

static GArray *size_kinds(const struct conf *conf, const struct input *input, const GArray *samples,
                          GError **error)
{
    g_autoptr(GArray) kinds = g_array_new(FALSE, FALSE, sizeof(struct sized_kind));
    g_array_set_clear_func(kinds, clear_kind);
    g_autofree const char **measured = samples_kinds(samples);
    const struct advisor *maps = NULL;
    for (const char **name = *measured ? measured : (const char *[]){"map", NULL}; *name; name++) {
        struct sized_kind kind = {.advisor = advisor_new(conf, *name, samples, error)};
        if (!kind.advisor)
            return NULL;
        bool reduces = kind.advisor->kind == TASK_REDUCE;
        kind.splits = reduces ? NULL : input->splits;
        kind.advice =
            advisor_advise(kind.advisor, reduces ? reducer_input(input, kind.advisor, maps)
                                                 : input->largest_bytes);
        if (kind.advisor->kind == TASK_MAP)
            maps = kind.advisor;
        g_array_append_val(kinds, kind);
    }
    return g_steal_pointer(&kinds);
}

static bool format_is(const char *name)
{
    return g_strcmp0(options.format, name) == 0;
}

static bool advise(const struct conf *conf, const struct job_query *query, enum format format,
                   GError **error)
{
    struct input input;
    if (!read_input(&input, error))
        return false;
    G_GNUC_UNUSED g_autoptr(GArray) splits = input.splits;
    if (!query->job && !known(input.largest_bytes))
        return fail(error, "nothing to size. Give --input-bytes, --splits or --job.");
    g_autoptr(GArray) samples = query->job ? job_lookup(query, error) : samples_new();
    if (!samples)
        return false;
    g_autoptr(GArray) kinds = size_kinds(conf, &input, samples, error);
    if (!kinds)
        return false;
    const struct sized_kind *sized = (struct sized_kind *)kinds->data;
    if (query->job && !sized->advisor->measured) {
        g_autofree char *cause = g_strdup_printf("no tasks of '%s'%s%s are stored", query->job,
                                                 query->user ? " by " : "", query->user ?: "");
        if (!known(input.largest_bytes))
            return fail(error, "%s. `taskmeter report --by job` lists the jobs that are.", cause);
        say("%s, so this is the rule alone.", cause);
    } else if (!query->job && options.stores) {
        say("the stores are not read, since no --job and no job's name is given.");
    }
    if (format_is("hadoop") || format_is("xml"))
        return autoset_print_settings(sized, kinds->len, format_is("xml"), error);
    autoset_print_rows(sized, kinds->len, format);
    return true;
}

static bool run_backtest(const struct conf *conf, const struct job_query *query, enum format format,
                         GError **error)
{
    if (options.input_bytes || options.splits || format_is("hadoop") || format_is("xml"))
        return fail(error, "--backtest replays stored runs: it takes no input, and prints only "
                           "table, json or csv.");
    struct score scores[POLICY_COUNT];
    g_autoptr(GTree) jobs = job_lookup_all(query, error);
    if (!jobs || !backtest(conf, jobs, scores, error))
        return false;
    if (scores[POLICY_OURS_PER_SPLIT].attempts == 0)
        return fail(error, "nothing to replay. Store two runs of a job, one after the other.");
    autoset_print_scores(scores, format);
    return true;
}

static bool autoset(GError **error)
{
    enum format format = FORMAT_TABLE;
    if (options.format && !format_is("hadoop") && !format_is("xml") &&
        !format_parse(options.format, &format, NULL))
        return fail(error, "there is no format '%s'. Use table, json, csv, hadoop or xml.",
                    options.format);
    if ((options.job && !*options.job) || (options.user && !*options.user))
        return fail(error, "--job or --user is empty. Give a name, or leave the option out.");
    g_autoptr(Conf) conf = conf_options_load(&options.conf, error);
    g_autoptr(GArray) uids = g_array_new(FALSE, FALSE, sizeof(int64_t));
    g_autofree char *submitter = NULL;
    if (!conf || !read_uids(uids, error) ||
        !conf_text(conf, "mapreduce.job.user.name", &submitter, error))
        return false;
    g_autofree char *key = options.stores ? job_key_read(conf) : NULL;
    struct job_query query = {options.stores, options.job ?: key, options.user ?: submitter, uids};
    return (options.backtest ? run_backtest : advise)(conf, &query, format, error);
}

int cmd_autoset(int argc, char **argv, GError **error)
{
    static const struct usage_text usage = {
        .summary = "Work out the memory to ask for: from a job's measured runs, or by the rule."};
    G_GNUC_UNUSED g_autoptr(GPtrArray) words = conf_options_separate(&argc, &argv);
    return options_parse(&argc, &argv, &usage, entries, NULL, error) && autoset(error) ? 0
                                                                                       : EXIT_ERROR;
}
