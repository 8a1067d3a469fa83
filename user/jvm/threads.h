/* How many threads a JVM collects with. It publishes no counter, so this follows HotSpot's rule. */
#pragma once

#include "jvm/perfdata.h"

#include <sys/types.h>

/* What its affinity and its cgroup's CPU quota allow a live process, or UNKNOWN. */
int64_t usable_processors(pid_t pid);

int64_t gc_threads(const struct jvm_reading *reading, int64_t processors);
