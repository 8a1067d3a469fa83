#include "output/output.h"

#include "error.h"
#include "output/csv.h"

#include <libsmartcols.h>
#include <unistd.h>

/* A longer table is printed in parts, each under its own heading, to bound memory. */
enum { TABLE_PART_ROWS = 1000 };

struct output {
    FILE *to;
    enum format format;
    const struct field *fields;
    size_t count;
    struct libscols_table *table;
};

bool format_parse(const char *name, enum format *format, GError **error)
{
    static const char *const names[] = {"table", "json", "csv"};
    for (*format = 0; *format < G_N_ELEMENTS(names); ++*format)
        if (g_str_equal(name, names[*format]))
            return true;
    return fail(error, "there is no format '%s'. Choose table, json or csv.", name);
}

static bool wants_colour(FILE *to)
{
    const char *refusal = g_getenv("NO_COLOR");
    return isatty(fileno(to)) && !(refusal && *refusal) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

static struct libscols_table *table_new(FILE *to)
{
    struct libscols_table *table = scols_new_table();
    scols_table_set_stream(table, to);
    scols_table_set_column_separator(table, "  ");
    /* A narrow terminal must not cut an id short. */
    scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
    /* output_cell() has made the text safe already. */
    scols_table_enable_noencoding(table, true);
    scols_table_enable_colors(table, wants_colour(to));
    return table;
}

struct output *output_open(FILE *to, enum format format, const struct field *fields, size_t count)
{
    struct output *output = g_new(struct output, 1);
    *output = (struct output){to, format, fields, count, NULL};
    if (format == FORMAT_CSV)
        csv_heading(to, fields, count);
    if (format != FORMAT_TABLE)
        return output;
    output->table = table_new(to);
    for (size_t i = 0; i < count; i++) {
        int alignment = field_is_text(&fields[i]) ? 0 : SCOLS_FL_RIGHT;
        struct libscols_column *column =
            scols_table_new_column(output->table, fields[i].heading, 0, alignment);
        scols_cell_set_color(scols_column_get_header(column), "bold");
    }
    return output;
}

static void add_table_row(struct output *output, const void *row, const char *colour)
{
    if (scols_table_get_nlines(output->table) == TABLE_PART_ROWS) {
        scols_print_table(output->table);
        scols_table_remove_lines(output->table);
        fputc('\n', output->to);
    }
    struct libscols_line *line = scols_table_new_line(output->table, NULL);
    scols_line_set_color(line, colour);
    for (size_t i = 0; i < output->count; i++)
        scols_line_refer_data(line, i, output_cell(&output->fields[i], row));
}

static void write_row(struct output *output, const void *row, const char *colour)
{
    if (output->format == FORMAT_TABLE) {
        add_table_row(output, row, colour);
    } else if (output->format == FORMAT_CSV) {
        csv_row(output->to, output->fields, output->count, row);
    } else {
        g_autofree char *line = output_json(output->fields, output->count, row);
        fprintf(output->to, "%s\n", line);
    }
}

void output_row(struct output *output, const void *row)
{
    write_row(output, row, NULL);
}

void output_alarming_row(struct output *output, const void *row)
{
    write_row(output, row, "red");
}

static void table_finish(struct libscols_table *table)
{
    scols_print_table(table);
    scols_unref_table(table);
}

void output_close(struct output *output)
{
    if (output && output->table)
        table_finish(output->table);
    g_free(output);
}

void output_one(FILE *to, enum format format, const struct field *fields, size_t count,
                const void *row)
{
    if (format != FORMAT_TABLE) {
        g_autoptr(Output) output = output_open(to, format, fields, count);
        output_row(output, row);
        return;
    }
    struct libscols_table *table = table_new(to);
    scols_table_enable_noheadings(table, true);
    scols_column_set_color(scols_table_new_column(table, "FIELD", 0, 0), "bold");
    scols_table_new_column(table, "VALUE", 0, 0);
    for (size_t i = 0; i < count; i++) {
        if (!output_is_known(&fields[i], row))
            continue;
        struct libscols_line *line = scols_table_new_line(table, NULL);
        scols_line_set_data(line, 0, fields[i].heading);
        scols_line_refer_data(line, 1, output_cell(&fields[i], row));
    }
    table_finish(table);
}
