/* The rankings of the HTML report, and the choice of jobs to show in detail. */
#include "report/html.h"

#include "output/timestamp.h"

enum { RANKING_COUNT = 3, USUAL_ROWS = 20, JOBS_IN_DETAIL = 5 };
static const char *const ranking_names[RANKING_COUNT] = {"job", "user", "queue"};

struct ranking {
    const struct grouping *grouping;
    struct totals *totals;
    GArray *all_fields, *shown_fields;
    json_t *rows;
};

struct page {
    struct ranking rankings[RANKING_COUNT];
    size_t ranking_count;
    struct totals *everything;
};

static void add_record(const struct record *record, void *context)
{
    struct page *page = context;
    for (size_t i = 0; i < page->ranking_count; i++)
        totals_add(record, page->rankings[i].totals);
    struct record unowned = *record;
    unowned.user = NULL;
    totals_add(&unowned, page->everything);
}

/* Each field as a person reads it, and the row as data. */
static json_t *row_of(const GArray *shown, const GArray *all, const struct total *total)
{
    json_t *cells = json_object();
    for (unsigned i = 0; i < shown->len; i++) {
        const struct field *field = &g_array_index(shown, struct field, i);
        g_autofree char *cell = output_cell(field, total);
        json_object_set_new(cells, field->name, json_string(cell));
    }
    return json_pack("{so so}", "cells", cells, "values", row_to_json(FIELDS_OF(all), total));
}

static void add_row(const void *total, void *context)
{
    struct ranking *ranking = context;
    json_array_append_new(ranking->rows, row_of(ranking->shown_fields, ranking->all_fields, total));
}

static json_t *columns_of(const GArray *fields)
{
    json_t *columns = json_array();
    for (unsigned i = 0; i < fields->len; i++) {
        const struct field *field = &g_array_index(fields, struct field, i);
        json_array_append_new(columns, json_pack("{ss ss sb}", "name", field->name, "heading",
                                                 field->heading, "text", field_is_text(field)));
    }
    return columns;
}

static struct ranking ranking_new(const struct grouping *grouping)
{
    return (struct ranking){grouping, totals_new(grouping), total_fields(grouping, false),
                            total_fields(grouping, true), json_array()};
}

static void ranking_clear(struct ranking *ranking)
{
    totals_free(ranking->totals);
    g_array_unref(ranking->all_fields);
    g_array_unref(ranking->shown_fields);
    json_decref(ranking->rows);
}

static bool rank(struct ranking *ranking, const struct report *report, json_t *list, GError **error)
{
    struct order order;
    if (!report_order(report, ranking->all_fields, &order, error))
        return false;
    order.limit = order.limit ?: USUAL_ROWS;
    json_array_append_new(list,
                          json_pack("{ss sI so sO}", "by", ranking->grouping->name, "limit",
                                    (json_int_t)order.limit, "columns",
                                    columns_of(ranking->shown_fields), "rows", ranking->rows));
    return totals_visit(ranking->totals, ranking->all_fields, &order, add_row, ranking, error);
}

static const char *row_text(const json_t *row, const char *name)
{
    return json_string_value(json_object_get(json_object_get(row, "values"), name));
}

/* One run of each of the first few recurring jobs in the ranking. */
static bool add_ranked_jobs(json_t *sections, const json_t *rows, const struct report *report,
                            const struct conf *conf, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < json_array_size(rows) && g_hash_table_size(seen) < JOBS_IN_DETAIL; i++) {
        const json_t *row = json_array_get(rows, i);
        const char *key = row_text(row, "job_key"), *user = row_text(row, "user");
        struct report one = *report;
        one.filter.job = row_text(row, "job") ?: key;
        one.filter.user = user;
        if (one.filter.job &&
            g_hash_table_add(seen, g_strconcat(user ?: "", "\n", key ?: one.filter.job, NULL)) &&
            !html_add_job(sections, &one, conf, error))
            return false;
    }
    return true;
}

static json_t *selection_of(const struct report *report)
{
    const struct store_filter *filter = &report->filter;
    g_autofree char *since = filter->since ? output_human(FIELD_TIME, filter->since) : NULL;
    return json_pack("{so so so so ss?}", "job", html_text(filter->job), "user",
                     html_text(filter->user), "queue", html_text(filter->queue), "since",
                     html_text(since), "only",
                     report->over_grant_only ? "tasks over their grant" : NULL);
}

static bool print_page(struct page *page, struct ranking *overall, const struct report *report,
                       const struct conf *conf, GError **error)
{
    json_auto_t *rankings = json_array(), *sections = json_array(), *summary = json_array();
    /* The totals by job read every field that any other does. */
    if (!report_read(report, grouping_find("job", NULL)->reads, add_record, page, error) ||
        !rank(overall, &(struct report){0}, summary, error))
        return false;
    for (size_t i = 0; i < page->ranking_count; i++)
        if (!rank(&page->rankings[i], report, rankings, error))
            return false;
    if (!(report->filter.job
              ? html_add_job(sections, report, conf, error)
              : add_ranked_jobs(sections, page->rankings[0].rows, report, conf, error)))
        return false;
    g_autofree char *now = output_human(FIELD_TIME, timestamp_now());
    json_auto_t *data =
        json_pack("{ss so sO? sO sO}", "made", now, "selection", selection_of(report), "overall",
                  json_array_get(overall->rows, 0), "rankings", rankings, "jobs", sections);
    html_page_print(data);
    return true;
}

bool report_print_html(const struct report *report, const struct conf *conf, GError **error)
{
    struct ranking overall = ranking_new(grouping_find("user", NULL));
    struct page page = {.ranking_count = report->grouping ? 1 : RANKING_COUNT,
                        .everything = overall.totals};
    for (size_t i = 0; i < page.ranking_count; i++)
        page.rankings[i] = ranking_new(report->grouping ?: grouping_find(ranking_names[i], NULL));
    bool ok = print_page(&page, &overall, report, conf, error);
    for (size_t i = 0; i < page.ranking_count; i++)
        ranking_clear(&page.rankings[i]);
    ranking_clear(&overall);
    return ok;
}
