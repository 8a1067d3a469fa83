/* What Hadoop's ProcfsBasedProcessTree makes of a series of process tables. Pure. */
#pragma once

#include "verify/procfs.h"

enum { POLLER_INTERVAL_MS = 3000 };

struct poller {
    int root;
    int reaper; /* the parent that orphans get */
    int64_t cpu_ns, peak_rss_bytes, peak_vmem_bytes;
    GHashTable *last; /* the tree at the last poll */
};

void poller_poll(struct poller *poller, GHashTable *host);
void poller_clear(struct poller *poller);
