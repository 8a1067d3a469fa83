/* Prints rows of any struct that a list of fields describes. */
#pragma once

#include "field.h"

#include <glib.h>
#include <stdio.h>

enum format { FORMAT_TABLE, FORMAT_JSON, FORMAT_CSV };

bool format_parse(const char *name, enum format *format, GError **error);

/* JSON and CSV stream. A table is held until output_close(), to align it. `fields` must outlive
 * the output. */
struct output *output_open(FILE *to, enum format format, const struct field *fields, size_t count);
void output_row(struct output *output, const void *row);
void output_close(struct output *output);

/* One row alone. As a table it is a line for each known field. */
void output_one(FILE *to, enum format format, const struct field *fields, size_t count,
                const void *row);

/* A value as tables show it, such as "1.5 GiB", or "-" if unknown. The caller frees it. */
char *output_human(enum field_type type, int64_t value);
