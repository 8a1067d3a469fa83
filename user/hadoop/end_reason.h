/* Why a task ended: the values of a record's end_reason. It is NULL while the task runs. */
#pragma once

#include "hadoop/task_log.h"
#include "record.h"

#define END_FINISHED "finished"
#define END_KERNEL_OOM "kernel-oom"         /* the kernel killed a member for memory */
#define END_PHYSICAL_LIMIT "physical-limit" /* the NodeManager's limit on summed RSS */
#define END_VIRTUAL_LIMIT "virtual-limit"   /* the NodeManager's limit on virtual size */
#define END_HEAP_EXHAUSTED "heap-exhausted"
#define END_PREEMPTED "preempted" /* YARN took the container back */
#define END_KILLED "killed"       /* by a signal, for no cause above that we could learn */
#define END_FAILED "failed"

/* From how the root ended, what its logs say and, if not NULL, the cause that YARN gave. */
const char *end_reason_of(const struct record *record, enum log_outcome log, const char *yarn);

/* Whether a signal ended the root, or the program that a launch script waited for. */
bool end_was_by_signal(const struct record *record);
