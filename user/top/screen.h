/* The interactive view. */
#pragma once

#include "top/source.h"
#include "top/view.h"

struct screen_options {
    struct view tasks, processes;
    int64_t root_pid; /* the task whose processes are open, or 0 */
    int interval_ms;
};

/* Runs until the user quits. It fails only at the start: later errors are shown, and retried. */
bool screen_run(struct source *source, const struct screen_options *options, GError **error);
