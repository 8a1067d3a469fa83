#pragma once

#include <stdint.h>
#include <sys/types.h>

/* The memory limit of the container's own cgroup, if the process is in it or below it and it has
 * one, or UNKNOWN. This is one look at procfs. */
int64_t cgroup_limit_mb(pid_t pid, const char *container_id);
