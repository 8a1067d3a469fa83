/* Notes a MapReduce task's figures at the moments when Hadoop starts and stops counting, which it
 * learns from the task's log as that is written. They are the audit's evidence. */
#pragma once

#include "task/task.h"

/* Fills the baseline_*, sampling_* and last_update_* fields. The task and the log must outlive it.
 * What the log already holds counts only if it `is_new`. */
struct marks *marks_new(struct task *task, int log_fd, bool is_new);
void marks_free(struct marks *marks);
