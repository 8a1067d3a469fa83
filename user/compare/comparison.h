/* Sets two jobs' figures against each other, and prints them. */
#pragma once

#include "compare/side.h"
#include "output/output.h"

/* Rows go to standard output. Notes follow a table there, and otherwise go to standard error. */
void comparison_print(const struct side *a, const struct side *b, enum format format);
