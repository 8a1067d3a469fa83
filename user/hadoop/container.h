/* What a YARN container's own files and its NodeManager tell about it. Nothing here blocks: work
 * that must wait runs on the default GLib main context. */
#pragma once

#include "identity/launch.h"
#include "record.h"

/* The agent's options for reaching the NodeManager. */
extern const GOptionEntry container_options[];

/* Fills `record` as facts become known. The record must outlive the container. */
struct container *container_new(struct record *record);
void container_free(struct container *container);

/* Called after identity_fill(): when the tree opens, and again when its first JVM starts. If the
 * agent was away, the one call may come long after either, or after the tree has ended. */
void container_observe(struct container *container, const struct launch *launch);

/* Asks why it ended. To the NodeManager a container is over when its root is, and a killed JVM can
 * outlast the NodeManager's memory of why it was killed. */
void container_note_root_end(struct container *container);

/* Called once the kernel's and the JVM's figures are in the record, just before it is stored. Sets
 * end_reason for any tree whose root has ended, a plain command's too. */
void container_finish(struct container *container);

/* Called after container_finish(). Only the NodeManager knows why it killed a container. Returns
 * true if its answer is still due: `done` is then called once, within 3 s, unless the container is
 * freed first. The record is fit to store without waiting. */
bool container_await(struct container *container, void (*done)(void *context), void *context);

/* The task's log, open for reading, or -1 if there is none yet. The container owns it. */
int container_log_fd(struct container *container);

/* For a MapReduce task. Calls `opened` once container_log_fd() has the log, and before the task's
 * own work begins: perhaps before it returns. Unless `is_new`, the log may be of any age. */
typedef void log_callback(void *context, bool is_new);
void container_on_log(struct container *container, log_callback *opened, void *context);
