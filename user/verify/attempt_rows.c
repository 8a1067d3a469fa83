#include "verify/attempt_rows.h"

#include "output/json.h"

#include <inttypes.h>

struct attempt_rows {
    enum format format;
    struct output *output; /* NULL for JSON, whose lines are nested */
};

struct table_row {
    const char *attempt_id, *status;
    char *cpu, *physical, *virtual, *heap, *gc, *verdict;
};

static const struct field table_fields[] = {
    FIELD(struct table_row, attempt_id, TEXT, "ATTEMPT"),
    FIELD(struct table_row, status, TEXT, "STATUS"),
    FIELD(struct table_row, cpu, TEXT, "CPU"),
    FIELD(struct table_row, physical, TEXT, "PHYSICAL"),
    FIELD(struct table_row, virtual, TEXT, "VIRTUAL"),
    FIELD(struct table_row, heap, TEXT, "HEAP"),
    FIELD(struct table_row, gc, TEXT, "GC"),
    FIELD(struct table_row, verdict, TEXT, "VERDICT"),
};

struct csv_row {
    const char *attempt_id, *container_id, *status, *counter, *verdict, *causes;
    int64_t reported, measured, unexplained, independent;
};

static const struct field csv_fields[] = {
    FIELD(struct csv_row, attempt_id, TEXT, ""),   FIELD(struct csv_row, container_id, TEXT, ""),
    FIELD(struct csv_row, status, TEXT, ""),       FIELD(struct csv_row, counter, TEXT, ""),
    FIELD(struct csv_row, reported, COUNT, ""),    FIELD(struct csv_row, measured, COUNT, ""),
    FIELD(struct csv_row, unexplained, COUNT, ""), FIELD(struct csv_row, verdict, TEXT, ""),
    FIELD(struct csv_row, independent, FLAG, ""),  FIELD(struct csv_row, causes, TEXT, ""),
};

char *counter_error_text(double reported, double measured)
{
    double percent = reported == measured ? 0 : 100 * (reported - measured) / measured;
    return percent > 999                     ? g_strdup(">+999%")
           : percent > -0.5 && percent < 0.5 ? g_strdup("0%")
                                             : g_strdup_printf("%+.0f%%", percent);
}

static char *table_cell(const struct verdict *verdict)
{
    g_autofree char *value = output_human(counter_type(verdict->counter), verdict->reported);
    if (!known(verdict->unexplained))
        return g_steal_pointer(&value);
    g_autofree char *error = counter_error_text(verdict->reported, verdict->measured);
    return g_strdup_printf("%s (%s)", value, error);
}

/* Names the counters that differ; with none, each kind of verdict that there is. */
static char *verdict_cell(const struct verdicts *verdicts, bool *differs)
{
    GString *text = g_string_new(NULL);
    unsigned kinds = 0;
    for (const struct verdict *each = verdicts->of; each < verdicts->of + verdicts->count; each++) {
        kinds |= 1U << each->kind;
        if (each->kind == VERDICT_DIFFER)
            g_string_append_printf(text, "%s%s",
                                   text->len ? ", " : "differ: ", each->counter->heading);
    }
    *differs = text->len > 0;
    if (kinds & 1U << VERDICT_EXPLAINED)
        kinds &= ~(1U << VERDICT_AGREE);
    for (int kind = 0; !*differs && kind < VERDICT_KINDS; kind++)
        if (kinds & 1U << kind)
            g_string_append_printf(text, "%s%s", text->len ? ", " : "", verdict_names[kind]);
    return g_string_free(text, FALSE);
}

static void add_table_row(struct output *output, const struct history_attempt *attempt,
                          const struct verdicts *verdicts)
{
    bool differs;
    g_autofree char *cpu = table_cell(&verdicts->of[QUANTITY_CPU]);
    g_autofree char *physical = table_cell(&verdicts->of[QUANTITY_PHYSICAL]);
    g_autofree char *virtual = table_cell(&verdicts->of[QUANTITY_VIRTUAL]);
    g_autofree char *heap = table_cell(&verdicts->of[QUANTITY_HEAP]);
    g_autofree char *gc = table_cell(&verdicts->of[QUANTITY_GC]);
    g_autofree char *verdict = verdict_cell(verdicts, &differs);
    struct table_row row = {attempt->id, attempt->status, cpu, physical, virtual, heap,
                            gc,          verdict};
    (differs ? output_alarming_row : output_row)(output, &row);
}

static void add_csv_row(struct output *output, const struct history_attempt *attempt,
                        const struct verdict *verdict)
{
    g_autoptr(GString) causes = g_string_new(NULL);
    for (int cause = 0; cause < CAUSES; cause++)
        if (verdict->causes[cause])
            g_string_append_printf(causes, "%s%s=%" PRId64, causes->len ? " " : "",
                                   cause_names[cause], verdict->causes[cause]);
    output_row(output, &(struct csv_row){attempt->id, attempt->container_id, attempt->status,
                                         verdict->counter->name, verdict_names[verdict->kind],
                                         causes->str, verdict->reported, verdict->measured,
                                         verdict->unexplained, verdict->independent});
}

static json_t *verdict_to_json(const struct verdict *verdict)
{
    if (verdict->kind == VERDICT_NO_RECORD)
        return json_pack("{ss}", "verdict", verdict_names[verdict->kind]);
    json_t *causes = json_object();
    for (int cause = 0; cause < CAUSES; cause++)
        if (verdict->causes[cause])
            json_object_set_new(causes, cause_names[cause], json_integer(verdict->causes[cause]));
    return json_pack("{ss so so so sb}", "verdict", verdict_names[verdict->kind], "measured",
                     number_or_null(verdict->measured), "causes", causes, "unexplained",
                     number_or_null(verdict->unexplained), "independent", verdict->independent);
}

static void print_json_line(const struct history_attempt *attempt, const struct record *record,
                            const struct verdicts *verdicts)
{
    json_t *reported = json_object(), *judged = json_object();
    const GPtrArray *names = attempt->job->counter_names;
    for (unsigned i = 0; i < names->len; i++) {
        int64_t value = attempt_counter_at(attempt, i);
        if (known(value))
            json_object_set_new_nocheck(reported, names->pdata[i], json_integer(value));
    }
    for (const struct verdict *each = verdicts->of; each < verdicts->of + verdicts->count; each++)
        json_object_set_new_nocheck(judged, each->counter->name, verdict_to_json(each));
    json_auto_t *line = json_pack(
        "{ss ss? ss ss so so? so}", "attempt_id", attempt->id, "container_id",
        attempt->container_id, "job_id", attempt->job->id, "status", attempt->status, "reported",
        reported, "measured",
        record ? row_to_json(record_fields, record_field_count, record) : NULL, "verdicts", judged);
    g_autofree char *text = json_dumps(line, JSON_STYLE);
    puts(text);
}

struct attempt_rows *attempt_rows_open(enum format format)
{
    struct attempt_rows *rows = g_new0(struct attempt_rows, 1);
    rows->format = format;
    if (format == FORMAT_TABLE)
        rows->output = output_open(stdout, format, table_fields, G_N_ELEMENTS(table_fields));
    else if (format == FORMAT_CSV)
        rows->output = output_open(stdout, format, csv_fields, G_N_ELEMENTS(csv_fields));
    return rows;
}

void attempt_rows_add(struct attempt_rows *rows, const struct history_attempt *attempt,
                      const struct record *record, const struct verdicts *verdicts)
{
    if (rows->format == FORMAT_JSON)
        print_json_line(attempt, record, verdicts);
    else if (rows->format == FORMAT_TABLE)
        add_table_row(rows->output, attempt, verdicts);
    else
        for (size_t i = 0; i < verdicts->count; i++)
            add_csv_row(rows->output, attempt, &verdicts->of[i]);
}

void attempt_rows_close(struct attempt_rows *rows)
{
    output_close(rows->output);
    g_free(rows);
}
