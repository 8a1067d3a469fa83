/* Many small tasks, each with wait4 as its truth. */
#pragma once

#include "agent.h"

struct batch {
    struct agent *agent;
    const char *prefix;
    GArray *endings;
};

struct batch *batch_new(struct agent *agent, const char *prefix);

/* Runs that many more tasks to their ends. The agent need not be running. */
void batch_run(struct batch *batch, int count);

/* Each task must have exactly one record, and a right one. Returns how many are partial. */
int batch_expect_records(struct batch *batch);
