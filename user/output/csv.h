/* RFC 4180 rows that are safe to open in a spreadsheet. */
#pragma once

#include "field.h"

#include <stdio.h>

void csv_heading(FILE *to, const struct field *fields, size_t count);
void csv_row(FILE *to, const struct field *fields, size_t count, const void *row);
