/* The node's loader: finds tasks, stores their records and serves metrics. */
#pragma once

#include "probe/probe.h"
#include "store/store.h"

struct agent_options {
    const char *store_path, *address;
    struct store_bounds bounds;
    struct probe_options probe;
};

/* Returns after SIGTERM or SIGINT, with all stored and nothing attached. */
bool agent_run(const struct agent_options *options, GError **error);

/* Stores what a killed agent's programs hold, if it can, and detaches them. */
bool agent_detach(const struct agent_options *options, GError **error);
