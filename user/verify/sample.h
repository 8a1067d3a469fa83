/* Reads the kernel's figures between two readings of procfs, and keeps what each tree showed. */
#pragma once

#include "task/tracker.h"
#include "verify/judge.h"
#include "verify/poller.h"

/* For each counter: the first comparison that differed, or else the latest. */
struct findings {
    struct comparison counters[COUNTERS];
    bool made[COUNTERS];
};

struct checked_tree {
    struct task *task;
    char *id; /* at the last sample: the findings outlive the task */
    struct poller poller;
    struct findings whole;
    GTree *processes; /* GINT_TO_POINTER(pid) -> struct findings */

    /* If the caller inherits the tree's orphans: its other children, as a process table. */
    GHashTable *strangers;
    int64_t reaped_orphans_cpu_ns;
    bool discards_children; /* some member was seen to */
};

struct checked_tree *checked_tree_new(struct task *task);
void checked_tree_free(struct checked_tree *tree);

/* Whether a process is an orphan of the tree that the caller has inherited. */
bool is_inherited_orphan(const struct checked_tree *tree, const struct proc_stat *process);

/* Adds to the findings of `trees`, an array of struct checked_tree. If `polls`, Hadoop would look
 * now too. Returns the process table that it started from. */
GHashTable *sample_trees(struct tracker *tracker, GPtrArray *trees, bool polls, GError **error);
