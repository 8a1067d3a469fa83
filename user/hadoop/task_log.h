/* Reads a bounded part of a container's logs. A descriptor of -1 is an empty log. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The length of a map's file split or combined split, from its syslog, or UNKNOWN. */
int64_t task_log_input_bytes(int syslog);

enum log_outcome { LOG_SILENT, LOG_DONE, LOG_FAILED, LOG_HEAP_EXHAUSTED };

/* What the end of a syslog says. A MapReduce task exits with 0 even when it has failed. */
enum log_outcome task_log_outcome(int syslog);

/* Whether the end of a standard output or error shows that this JVM died for lack of heap. */
bool task_log_shows_full_heap(int output);
