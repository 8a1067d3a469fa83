/* One job in the HTML report: its tasks' peaks and GC, and the advice. */
#include "hadoop/end_reason.h"
#include "report/html.h"
#include "sizing/advice.h"
#include "sizing/job_lookup.h"

enum { MOST_POINTS = 2000, MOST_OWNERS = 10, ADVICE_STEPS = 24 };

struct task_point {
    const struct recurring_job *job;
    const char *id, *kind, *run, *end_reason;
    int64_t start_time, wall_ns, input_bytes, peak_memory_bytes, gc_time_ms;
    int64_t configured_mb, rule_mb;
};

#define POINT(member, type) FIELD(struct task_point, member, type, "")
static const struct field point_fields[] = {
    POINT(id, TEXT),           POINT(end_reason, TEXT),         POINT(wall_ns, NANOS),
    POINT(input_bytes, BYTES), POINT(peak_memory_bytes, BYTES), POINT(gc_time_ms, MILLIS),
};

struct collection {
    GTree *jobs;
    GArray *points;
    GStringChunk *text;
};

static const char *keep_text(struct collection *collection, const char *text)
{
    return text ? g_string_chunk_insert_const(collection->text, text) : NULL;
}

static void collect(const struct record *record, void *context)
{
    struct collection *collection = context;
    if (!known(record->peak_memory_bytes))
        return;
    recurring_jobs_add(record, collection->jobs);
    bool finished = g_strcmp0(record->end_reason, END_FINISHED) == 0;
    struct task_point point = {
        .job = recurring_jobs_find(collection->jobs, record),
        .id = keep_text(collection, record->id),
        .kind = keep_text(collection, record->kind),
        .run = keep_text(collection, record->application_id ?: record->job_id),
        .end_reason = keep_text(collection, finished ? NULL : record->end_reason),
        .start_time = record->start_time,
        .wall_ns = record->wall_ns,
        .input_bytes = record->input_bytes,
        .peak_memory_bytes = record->peak_memory_bytes,
        .gc_time_ms = record->gc_time_ms,
        .configured_mb = record->configured_mb,
        .rule_mb = record->rule_mb,
    };
    g_array_append_val(collection->points, point);
}

static int by_falling_peak(const void *left, const void *right)
{
    const struct task_point *a = left, *b = right;
    return (a->peak_memory_bytes < b->peak_memory_bytes) -
           (a->peak_memory_bytes > b->peak_memory_bytes);
}

/* An even sample by peak, from the highest down. Those that ended badly are sampled apart. */
static json_t *thinned(const GPtrArray *points)
{
    size_t counts[2] = {0}, seen[2] = {0};
    for (unsigned i = 0; i < points->len; i++)
        counts[((struct task_point *)points->pdata[i])->end_reason != NULL]++;
    json_t *list = json_array();
    for (unsigned i = 0; i < points->len; i++) {
        const struct task_point *point = points->pdata[i];
        bool bad = point->end_reason;
        if (seen[bad]++ % ((counts[bad] - 1) / MOST_POINTS + 1) == 0)
            json_array_append_new(list,
                                  row_to_json(point_fields, G_N_ELEMENTS(point_fields), point));
    }
    return list;
}

/* The settings are those of the latest run. The rule is a line through 0 and its largest split. */
static void add_measurements(json_t *kind, const GPtrArray *points, int64_t *most_input)
{
    const struct task_point *latest = points->pdata[0], *ruled = NULL;
    double gc_ns = 0, wall_ns = 0;
    for (unsigned i = 0; i < points->len; i++) {
        const struct task_point *point = points->pdata[i];
        latest = point->start_time > latest->start_time ? point : latest;
        *most_input = MAX(*most_input, point->input_bytes);
        if (known(point->gc_time_ms) && point->wall_ns > 0) {
            gc_ns += point->gc_time_ms * 1e6;
            wall_ns += point->wall_ns;
        }
    }
    for (unsigned i = 0; i < points->len; i++) {
        const struct task_point *point = points->pdata[i];
        if (point->run == latest->run && known(point->rule_mb) && point->input_bytes > 0 &&
            (!ruled || point->input_bytes > ruled->input_bytes))
            ruled = point;
    }
    json_object_update_new(
        kind,
        json_pack("{sI so so so? so?}", "tasks", (json_int_t)points->len, "points", thinned(points),
                  "configured_mb", number_or_null(latest->configured_mb), "rule_mb_per_byte",
                  ruled ? json_real((double)ruled->rule_mb / ruled->input_bytes) : NULL, "gc_share",
                  wall_ns > 0 ? json_real(gc_ns / wall_ns) : NULL));
}

static bool add_advice(json_t *kind, const struct advisor *advisor, int64_t most_input,
                       GError **error)
{
    json_t *line = json_array();
    for (int step = 0; most_input > 0 && step <= ADVICE_STEPS; step++) {
        int64_t input = most_input - most_input / ADVICE_STEPS * (ADVICE_STEPS - step);
        json_array_append_new(line,
                              json_pack("[I o]", (json_int_t)input,
                                        number_or_null(advisor_advise(advisor, input).request_mb)));
    }
    struct advice advice = advisor_advise(advisor, UNKNOWN);
    g_autofree char *reason = advice_reason(advisor, &advice);
    json_object_update_new(kind,
                           json_pack("{so so so so}", "advised", line, "request_mb",
                                     number_or_null(advice.request_mb), "heap_mb",
                                     number_or_null(advice.heap_mb), "reason", html_text(reason)));
    g_autoptr(GPtrArray) settings = g_ptr_array_new_with_free_func(g_free);
    if (!advice_add_settings(advisor, &advice, settings, error))
        return false;
    g_autofree char *options = settings->len ? g_strchomp(settings_as_options(settings)) : NULL;
    json_object_set_new(kind, "options", html_text(options));
    return true;
}

/* `history` holds the samples of every run of the job, as `autoset --job` reads them. */
static bool add_kinds(json_t *list, const struct collection *collection,
                      const struct recurring_job *job, const GArray *history,
                      const struct conf *conf, GError **error)
{
    g_autofree const char **names = samples_kinds(job->samples);
    for (const char **name = names; *name; name++) {
        g_autoptr(GPtrArray) points = g_ptr_array_new();
        for (unsigned i = 0; i < collection->points->len; i++) {
            struct task_point *point = &g_array_index(collection->points, struct task_point, i);
            if (point->job == job && g_strcmp0(point->kind, *name) == 0)
                g_ptr_array_add(points, point);
        }
        json_t *kind = json_pack("{so}", "kind", html_text(*name));
        json_array_append_new(list, kind);
        int64_t most_input = UNKNOWN;
        add_measurements(kind, points, &most_input);
        g_autoptr(Advisor) advisor = advisor_new(conf, *name, history, error);
        if (!advisor || !add_advice(kind, advisor, most_input, error))
            return false;
    }
    return true;
}

bool html_add_job(json_t *sections, const struct report *report, const struct conf *conf,
                  GError **error)
{
    g_autoptr(GTree) jobs = recurring_jobs_new();
    g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof(struct task_point));
    g_autoptr(GStringChunk) text = g_string_chunk_new(1 << 16);
    struct collection collection = {jobs, points, text};
    g_autoptr(GArray) any_uid = g_array_new(FALSE, FALSE, sizeof(int64_t));
    struct job_query query = {.stores = report->stores,
                              .job = report->filter.job,
                              .user = report->filter.user,
                              .uids = any_uid};
    g_autoptr(GTree) histories = job_lookup_all(&query, error);
    if (!histories || !report_read(report, NULL, collect, &collection, error))
        return false;
    g_array_sort(points, by_falling_peak);

    GTreeNode *node = g_tree_node_first(jobs);
    for (int i = 0; node && i < MOST_OWNERS; i++, node = g_tree_node_next(node)) {
        const struct recurring_job *job = g_tree_node_value(node);
        const struct recurring_job *history = g_tree_lookup(histories, job) ?: job;
        json_t *kinds = json_array();
        json_array_append_new(sections, json_pack("{so so so so}", "job", html_text(query.job),
                                                  "key", html_text(job->key), "user",
                                                  html_text(job->user), "kinds", kinds));
        if (!add_kinds(kinds, &collection, job, history->samples, conf, error))
            return false;
    }
    return true;
}
