/* What the agent tells local clients about running tasks. docs/metrics.md has the formats. */
#pragma once

#include "agent/server_http.h"
#include "task/tracker.h"

struct viewer {
    uid_t uid;
    bool sees_all; /* else only the tasks that run as `uid` */
};

bool serve_tasks(struct tracker *tracker, const struct viewer *viewer, struct reply *reply,
                 GError **error);
bool serve_processes(struct tracker *tracker, const struct viewer *viewer, pid_t root_pid,
                     struct reply *reply, GError **error);

/* For the Hadoop plug-in. It holds only figures of the kind that /proc/PID/stat shows to all. */
bool serve_tree(struct tracker *tracker, pid_t pid, struct reply *reply, GError **error);
