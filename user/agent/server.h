/* The agent's HTTP side, on the default GLib main context. */
#pragma once

#include "task/tracker.h"

#define SERVER_DEFAULT_ADDRESS "127.0.0.1:9746"

/* Kept current by the agent. */
struct storage_health {
    int64_t stored, waiting, failures, dropped_unexported;
};

/* The agent's options for what is served. */
extern const GOptionEntry server_options[];

/* Port 0 takes a free port. */
struct server *server_start(const char *address, struct tracker *tracker,
                            const struct storage_health *storage, GError **error);
void server_stop(struct server *server);

/* HOST:PORT as bound. */
const char *server_address(const struct server *server);

/* Adds a task that has just ended to the totals. Call it once for each. */
void server_count_ended(struct server *server, const struct task *task);
