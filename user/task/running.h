/* Finds the tasks that were running before the programs were attached. It reads procfs once. */
#pragma once

#include "probe/trees.h"

/* Marks the root of each task that the probe's patterns name; or, if `pid` is not 0, that process.
 * Adds the new trees' ids to `marked`, a GArray of uint64_t. */
bool running_mark(struct probe *probe, pid_t pid, GArray *marked, GError **error);

/* Puts a running JVM in a label, as the kernel side does for one that it sees start. */
void running_label_jvm(struct label *label, const struct process_ids *jvm);
