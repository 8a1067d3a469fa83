/* Prints rows of any struct that a list of fields describes. */
#pragma once

#include "field.h"

#include <glib.h>
#include <stdio.h>

enum format { FORMAT_TABLE, FORMAT_JSON, FORMAT_CSV };

bool format_parse(const char *name, enum format *format, GError **error);

/* JSON and CSV stream. A table is held until output_close(), or for some thousands of rows, to
 * align it. `fields` must outlive the output. */
struct output *output_open(FILE *to, enum format format, const struct field *fields, size_t count);
void output_row(struct output *output, const void *row);
/* A row that needs attention: red in a table on a terminal. */
void output_alarming_row(struct output *output, const void *row);
void output_close(struct output *output);

/* One row alone. As a table it is a line for each known field. */
void output_one(FILE *to, enum format format, const struct field *fields, size_t count,
                const void *row);

/* A value as tables show it, such as "1.5 GiB", or "-" if unknown. The caller frees it. */
char *output_human(enum field_type type, int64_t value);

/* The same for a member of any type, safe on a terminal. */
char *output_cell(const struct field *field, const void *row);

bool output_is_known(const struct field *field, const void *row);

/* A row as compact JSON, such as for a JSON member of another row. The caller frees it. */
char *output_json(const struct field *fields, size_t count, const void *row);

typedef struct output Output;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Output, output_close)
