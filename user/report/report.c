#include "report/report.h"

#include "error.h"
#include "report/columns.h"
#include "report/task_row.h"

#define TASK_FIGURES                                                               \
    "wall_ns,cpu_ns,peak_memory_bytes,input_bytes,configured_mb,rule_mb,grant_mb," \
    "wasted_gb_hours,notes"

struct forwarding {
    store_visitor *visit;
    void *context;
};

static void forward_if_over_grant(const struct record *record, void *context)
{
    const struct forwarding *to = context;
    if (record_over_grant(record) == 1)
        to->visit(record, to->context);
}

bool report_read(const struct report *report, const char *const *fields, store_visitor *visit,
                 void *context, GError **error)
{
    struct store_filter filter = report->filter;
    filter.fields = fields;
    if (!report->over_grant_only)
        return store_read(report->stores, &filter, visit, context, error);
    struct forwarding to = {visit, context};
    return store_read(report->stores, &filter, forward_if_over_grant, &to, error);
}

bool report_order(const struct report *report, const GArray *fields, struct order *order,
                  GError **error)
{
    order->field = columns_find(FIELDS_OF(fields), report->sort ?: "wasted_gb_hours", error);
    order->descending = order->field && field_is_text(order->field) == report->reverse;
    order->limit = report->top;
    return order->field;
}

/* Opens the output at the first row, so that a failure before it prints nothing. */
struct printer {
    enum format format;
    const GArray *fields;
    const struct field *alarm; /* a row is alarming if this is above 0 */
    struct output *output;
};

static void print_row(const void *row, void *context)
{
    struct printer *printer = context;
    if (!printer->output)
        printer->output = output_open(stdout, printer->format, FIELDS_OF(printer->fields));
    if (FIELD_VALUE(int64_t, printer->alarm, row) > 0)
        output_alarming_row(printer->output, row);
    else
        output_row(printer->output, row);
}

static bool printer_finish(struct printer *printer, bool ok)
{
    if (ok && !printer->output && printer->format == FORMAT_TABLE)
        say("no records match.");
    else if (ok && !printer->output)
        printer->output = output_open(stdout, printer->format, FIELDS_OF(printer->fields));
    output_close(printer->output);
    return ok;
}

static bool print_totals(const struct report *report, enum format format, GError **error)
{
    g_autoptr(GArray) all = total_fields(report->grouping, false);
    g_autoptr(GArray) shown = report->fields
                                  ? columns_choose(FIELDS_OF(all), report->fields, error)
                                  : total_fields(report->grouping, format == FORMAT_TABLE);
    struct order order;
    if (!shown || !report_order(report, all, &order, error))
        return false;
    g_autoptr(Totals) totals = totals_new(report->grouping);
    struct printer printer = {format, shown, columns_find(FIELDS_OF(all), "over_grant", NULL),
                              NULL};
    return printer_finish(&printer,
                          report_read(report, report->grouping->reads, totals_add, totals, error) &&
                              totals_visit(totals, all, &order, print_row, &printer, error));
}

static GArray *shown_task_fields(const struct report *report, const GArray *all, enum format format,
                                 GError **error)
{
    if (report->fields)
        return columns_choose(FIELDS_OF(all), report->fields, error);
    if (format != FORMAT_TABLE)
        return g_array_set_size(task_row_fields(), record_field_count);
    const char *usual = report->filter.job ? "id,kind," TASK_FIGURES : "id,user," TASK_FIGURES;
    g_autoptr(GArray) fields = columns_choose(FIELDS_OF(all), usual, NULL);
    /* What the rows are sorted by is shown too. */
    if (report->sort && !columns_find(FIELDS_OF(fields), report->sort, NULL))
        g_array_insert_vals(fields, fields->len - 1,
                            columns_find(FIELDS_OF(all), report->sort, NULL), 1);
    return g_steal_pointer(&fields);
}

static GStrv task_reads(const GArray *fields, const struct order *order)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    task_row_add_reads(names);
    g_strv_builder_add(names, order->field->name);
    for (unsigned i = 0; i < fields->len; i++)
        g_strv_builder_add(names, g_array_index(fields, struct field, i).name);
    return g_strv_builder_end(names);
}

struct listing {
    struct spool *spool;
    GString *room;
};

static void list_task(const struct record *record, void *context)
{
    struct listing *listing = context;
    struct task_row row = task_row_of(record, listing->room);
    spool_add(&row, listing->spool);
}

static bool print_tasks(const struct report *report, enum format format, GError **error)
{
    g_autoptr(GArray) all = task_row_fields();
    struct order order = {record_field("start_time"), report->reverse, 0};
    if ((report->sort || report->top) && !report_order(report, all, &order, error))
        return false;
    g_autoptr(GArray) shown = shown_task_fields(report, all, format, error);
    if (!shown)
        return false;
    struct printer printer = {format, shown, columns_find(FIELDS_OF(all), "over_grant", NULL),
                              NULL};
    g_autoptr(GArray) kept = g_array_append_vals(g_array_copy(shown), printer.alarm, 1);
    g_autoptr(Spool) spool = spool_new(FIELDS_OF(kept), &order, error);
    g_autoptr(GString) room = g_string_new(NULL);
    g_auto(GStrv) reads = task_reads(kept, &order);
    struct listing listing = {spool, room};
    struct task_row row;
    return printer_finish(
        &printer, spool &&
                      report_read(report, (const char *const *)reads, list_task, &listing, error) &&
                      spool_visit(spool, &row, print_row, &printer, error));
}

bool report_print(const struct report *report, enum format format, GError **error)
{
    return (report->grouping ? print_totals : print_tasks)(report, format, error);
}
