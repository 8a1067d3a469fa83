/* Opens a task's files with no more than the task's rights. */
#pragma once

#include "identity/launch.h"

#include <glib.h>

/* The process's root folder, which differs from ours under Docker, or -1 with errno set. It stays
 * usable after the process ends. This is one look at procfs. */
int task_root_open(const struct process_id *process);

/* Opens `path` for reading as `owner`, taking `folder` for the root. Follows no link and never
 * blocks. `type` is S_IFREG or S_IFDIR: anything else found there is refused unopened. Returns -1
 * with errno set, ELOOP for a link. */
int task_file_open(const struct process_id *owner, int folder, const char *path, mode_t type);
