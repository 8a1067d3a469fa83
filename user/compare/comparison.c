#include "compare/comparison.h"

#include "error.h"

#include <inttypes.h>
#include <math.h>

struct difference {
    const char *kind, *measure, *unit, *verdict;
    int64_t a_count, b_count;
    double a_mean, a_deviation, b_mean, b_deviation, difference, margin, change_percent;
    const char *a_collector, *b_collector;
};

#define COLUMN(member, type) FIELD(struct difference, member, type, "")
static const struct field data_fields[] = {
    COLUMN(kind, TEXT),       COLUMN(measure, TEXT),     COLUMN(unit, TEXT),
    COLUMN(a_count, COUNT),   COLUMN(a_mean, REAL),      COLUMN(a_deviation, REAL),
    COLUMN(b_count, COUNT),   COLUMN(b_mean, REAL),      COLUMN(b_deviation, REAL),
    COLUMN(difference, REAL), COLUMN(margin, REAL),      COLUMN(change_percent, REAL),
    COLUMN(verdict, TEXT),    COLUMN(a_collector, TEXT), COLUMN(b_collector, TEXT),
};

struct table_row {
    const char *kind, *measure, *a, *b, *difference, *change, *verdict;
};

static const struct field table_fields[] = {
    FIELD(struct table_row, kind, TEXT, "KIND"),
    FIELD(struct table_row, measure, TEXT, "MEAN OF"),
    FIELD(struct table_row, a, TEXT, "A (SD)"),
    FIELD(struct table_row, b, TEXT, "B (SD)"),
    FIELD(struct table_row, difference, TEXT, "B - A (95%)"),
    FIELD(struct table_row, change, TEXT, "CHANGE"),
    FIELD(struct table_row, verdict, TEXT, "VERDICT"),
};

static const char *verdict_on(const struct difference *row)
{
    if (isnan(row->difference))
        return "not-measured";
    if (isnan(row->margin))
        return "too-few";
    return fabs(row->difference) <= row->margin ? "within-noise"
           : row->difference > 0                ? "higher"
                                                : "lower";
}

/* A side that has no task of the kind is NULL. */
static struct difference compare_measure(const struct kind_figures *a, const struct kind_figures *b,
                                         int measure)
{
    /* One run's tasks share its hour and its neighbours. Where we can, we count runs instead. */
    struct moments none = {0};
    struct moments of_a = a ? moments_of_runs(a, measure) : none;
    struct moments of_b = b ? moments_of_runs(b, measure) : none;
    bool by_run = of_a.count > 1 && of_b.count > 1;
    if (!by_run) {
        of_a = a ? a->tasks[measure] : none;
        of_b = b ? b->tasks[measure] : none;
    }
    struct difference row = {
        .measure = measure_field(measure)->name,
        .unit = by_run ? "runs" : "tasks",
        .a_count = of_a.count,
        .a_mean = of_a.count ? of_a.mean : NAN,
        .a_deviation = moments_deviation(&of_a),
        .b_count = of_b.count,
        .b_mean = of_b.count ? of_b.mean : NAN,
        .b_deviation = moments_deviation(&of_b),
        .margin = difference_margin(&of_a, &of_b),
    };
    row.difference = row.b_mean - row.a_mean;
    row.change_percent = 100 * row.difference / row.a_mean;
    row.verdict = verdict_on(&row);
    return row;
}

static char *with_spread(enum field_type type, double value, const char *before, double spread)
{
    /* A mean of whole milliseconds has a fraction that is worth showing. */
    double scale = type == FIELD_MILLIS ? 1e6 : 1;
    type = type == FIELD_MILLIS ? FIELD_NANOS : type;
    if (isnan(value))
        return NULL;
    g_autofree char *middle = output_human(type, llround(value * scale));
    if (isnan(spread))
        return g_steal_pointer(&middle);
    g_autofree char *width = output_human(type, llround(spread * scale));
    return g_strdup_printf("%s (%s%s)", middle, before, width);
}

static void add_table_row(struct output *output, const struct difference *row,
                          const struct field *field)
{
    g_autofree char *a = with_spread(field->type, row->a_mean, "", row->a_deviation);
    g_autofree char *b = with_spread(field->type, row->b_mean, "", row->b_deviation);
    g_autofree char *difference = with_spread(field->type, row->difference, "+/- ", row->margin);
    g_autofree char *change =
        isfinite(row->change_percent) ? g_strdup_printf("%+.1f%%", row->change_percent) : NULL;
    output_row(output, &(struct table_row){row->kind, field->heading, a, b, difference, change,
                                           row->verdict});
}

static void add_table_heading(struct output *output, const struct difference *row)
{
    g_autofree char *a = g_strdup_printf("%s: %" PRId64, row->unit, row->a_count);
    g_autofree char *b = g_strdup_printf("%s: %" PRId64, row->unit, row->b_count);
    output_row(output, &(struct table_row){row->kind, "", a, b, "", "", ""});
    if (row->a_collector || row->b_collector)
        output_row(output, &(struct table_row){row->kind, "COLLECTOR", row->a_collector,
                                               row->b_collector, "", "", ""});
}

static void print_kind(struct output *output, enum format format, const char *kind,
                       const struct kind_figures *a, const struct kind_figures *b)
{
    g_autofree char *a_collector = a ? names_text(a->collectors) : NULL;
    g_autofree char *b_collector = b ? names_text(b->collectors) : NULL;
    for (int measure = 0; measure < MEASURES; measure++) {
        struct difference row = compare_measure(a, b, measure);
        row.kind = kind;
        row.a_collector = a_collector;
        row.b_collector = b_collector;
        if (format != FORMAT_TABLE) {
            output_row(output, &row);
            continue;
        }
        if (measure == 0)
            add_table_heading(output, &row);
        add_table_row(output, &row, measure_field(measure));
    }
}

static void print_notes(FILE *to, char label, const struct side *side)
{
    g_autofree char *job = printable(side->job);
    fprintf(to, "%c is %s.\n", label, job);
    if (side->left_out)
        fprintf(to,
                "  Left out, as failed, killed or only partly seen: %" PRId64 " of its tasks.\n",
                side->left_out);
    if (g_tree_nnodes(side->users) > 1)
        fprintf(to, "  It takes in jobs of %d users. Choose one with --user.\n",
                g_tree_nnodes(side->users));
    for (GTreeNode *node = g_tree_node_first(side->kinds); node; node = g_tree_node_next(node)) {
        const struct kind_figures *figures = g_tree_node_value(node);
        g_autofree char *kind = printable(g_tree_node_key(node));
        if (figures->crowded)
            fprintf(to,
                    "  More GC threads than cores in %" PRId64 " of its %s tasks: %" PRId64
                    " for %" PRId64 ". Set -XX:ParallelGCThreads=%" PRId64 ".\n",
                    figures->crowded, kind, figures->gc_threads, figures->vcores, figures->vcores);
    }
}

void comparison_print(const struct side *a, const struct side *b, enum format format)
{
    bool table = format == FORMAT_TABLE;
    struct output *output =
        table ? output_open(stdout, format, table_fields, G_N_ELEMENTS(table_fields))
              : output_open(stdout, format, data_fields, G_N_ELEMENTS(data_fields));
    for (GTreeNode *node = g_tree_node_first(a->kinds); node; node = g_tree_node_next(node))
        print_kind(output, format, g_tree_node_key(node), g_tree_node_value(node),
                   g_tree_lookup(b->kinds, g_tree_node_key(node)));
    for (GTreeNode *node = g_tree_node_first(b->kinds); node; node = g_tree_node_next(node))
        if (!g_tree_lookup(a->kinds, g_tree_node_key(node)))
            print_kind(output, format, g_tree_node_key(node), NULL, g_tree_node_value(node));
    output_close(output);

    fputs(table ? "\n" : "", stdout);
    print_notes(table ? stdout : stderr, 'A', a);
    print_notes(table ? stdout : stderr, 'B', b);
}
