/* Sums up the verdicts on a job's attempts. */
#pragma once

#include "verify/verdict.h"

struct job_summary *job_summary_new(const struct history_job *job);
void job_summary_free(void *summary);

void job_summary_add(struct job_summary *summary, const struct record *record,
                     const struct verdicts *verdicts);
bool job_summary_differs(const struct job_summary *summary);
void job_summary_print(const struct job_summary *summary, FILE *to);
