/* Prints audited attempts on standard output. */
#pragma once

#include "output/output.h"
#include "verify/verdict.h"

/* JSON has a line for each attempt, and so has a table. CSV has one for each of its counters. */
struct attempt_rows *attempt_rows_open(enum format format);
void attempt_rows_add(struct attempt_rows *rows, const struct history_attempt *attempt,
                      const struct record *record, const struct verdicts *verdicts);
void attempt_rows_close(struct attempt_rows *rows);

/* How far a counter is from what was measured, such as "-42%". The caller frees it. */
char *counter_error_text(double reported, double measured);
