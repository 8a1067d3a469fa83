/* Runs one command as a tree of its own. */
#pragma once

#include "task/tracker.h"

enum { COMMAND_NOT_STARTED = 125, COMMAND_NOT_EXECUTABLE = 126, COMMAND_NOT_FOUND = 127 };

struct command_run {
    char **argv;
    const char *user; /* who runs it; NULL for the caller */
    bool wait_tree;
    int max_processes; /* 0 for the default */
    /* If set, called when the command has started and every `interval_ms` after; and with
     * `zombie` when it has ended but is not yet reaped. */
    void (*on_sample)(struct task *task, bool zombie, void *context);
    unsigned interval_ms;
    void *context;
};

/* Returns the exit status as `env` would. Sets *record unless the command could not be started. */
int command_measure(const struct command_run *run, bool verbose, struct record **record,
                    GError **error);
