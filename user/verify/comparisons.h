/* Prints comparisons with their verdicts. */
#pragma once

#include "output/output.h"
#include "verify/judge.h"

struct comparison_output *comparison_output_open(FILE *to, enum format format);
void comparison_output_add(struct comparison_output *output, const char *id,
                           const struct comparison *comparison);
/* True if every comparison agreed. */
bool comparison_output_close(struct comparison_output *output);
