/* Follows trees in the kernel and keeps a task for each. Runs on the default GLib main context. */
#pragma once

#include "probe/probe.h"
#include "task/task.h"

typedef void task_callback(struct task *task, void *context);

/* `on_end` gets each task once, with its final record. The task stays, in the kernel too, until
 * tracker_release(). */
struct tracker *tracker_new(const struct probe_options *options, task_callback *on_end,
                            void *context, GError **error);
void tracker_free(struct tracker *tracker);
struct probe *tracker_probe(struct tracker *tracker);

/* Takes up the running trees that the options name, and from then on those that start; or, if
 * `pid` is not 0, the tree under it. */
bool tracker_adopt(struct tracker *tracker, pid_t pid, GError **error);

/* Handles what the kernel has reported so far, without waiting for the main context. */
void tracker_catch_up(struct tracker *tracker);

/* Ends each task that is still running with its figures so far, marked partial. */
bool tracker_cut_short(struct tracker *tracker, GError **error);

enum refresh {
    REFRESH_TOTALS = 0,         /* cheap; CPU may lag by about a millisecond a thread */
    REFRESH_PROCESSES = 1 << 0, /* also fills task->processes */
    REFRESH_EXACT_CPU = 1 << 1, /* no lag, at the cost of visiting every thread on the node */
    REFRESH_JVMS = 1 << 2,      /* also rereads GC and heap figures */
};

/* Brings one live task up to date, or all of them if `task` is NULL. Reads nothing from procfs. */
bool tracker_refresh(struct tracker *tracker, struct task *task, enum refresh what, GError **error);

/* Visits every task, the ended ones that are not yet released too. */
void tracker_each(struct tracker *tracker, task_callback *visit, void *context);
unsigned tracker_count(const struct tracker *tracker);

/* The live task that a process belongs to, or NULL. */
struct task *tracker_find(struct tracker *tracker, pid_t pid);

void tracker_release(struct tracker *tracker, struct task *task);

typedef struct tracker Tracker;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tracker, tracker_free)
