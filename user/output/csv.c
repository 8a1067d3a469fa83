#include "output/csv.h"

#include "error.h"
#include "output/output.h"
#include "output/timestamp.h"

#include <inttypes.h>

static bool starts_formula(const char *text)
{
    text += strspn(text, " \"");
    return *text && strchr("=+-@", *text);
}

static void write_text(FILE *to, const char *text)
{
    g_autofree char *safe = printable(text);
    bool quoted = strpbrk(safe, ",;\"");
    if (quoted)
        fputc('"', to);
    for (const char *at = safe; *at; at++) {
        /* In many locales a spreadsheet starts a new cell at a semicolon, even inside quotes. */
        if ((at == safe || at[-1] == ';') && starts_formula(at))
            fputc('\'', to);
        if (*at == '"')
            fputc('"', to);
        fputc(*at, to);
    }
    if (quoted)
        fputc('"', to);
}

static void write_member(FILE *to, const struct field *field, const void *row)
{
    if (field_is_text(field)) {
        write_text(to, FIELD_VALUE(char *, field, row));
    } else if (field->type == FIELD_REAL) {
        fprintf(to, "%.15g", FIELD_VALUE(double, field, row));
    } else if (field->type == FIELD_FLAG) {
        fputs(FIELD_VALUE(int64_t, field, row) ? "true" : "false", to);
    } else if (field->type == FIELD_TIME) {
        g_autofree char *time =
            timestamp_format(FIELD_VALUE(int64_t, field, row), TIMESTAMP_NANOSECOND);
        fputs(time, to);
    } else {
        fprintf(to, "%" PRId64, FIELD_VALUE(int64_t, field, row));
    }
}

void csv_heading(FILE *to, const struct field *fields, size_t count)
{
    for (size_t i = 0; i < count; i++)
        fprintf(to, "%s%c", fields[i].name, i + 1 < count ? ',' : '\n');
}

void csv_row(FILE *to, const struct field *fields, size_t count, const void *row)
{
    for (size_t i = 0; i < count; i++) {
        if (output_is_known(&fields[i], row))
            write_member(to, &fields[i], row);
        fputc(i + 1 < count ? ',' : '\n', to);
    }
}
