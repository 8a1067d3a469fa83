/* A real agent, and what it shows of itself: its store, its metrics and its kernel objects. */
#pragma once

#include "suite.h"

#include <jansson.h>

struct agent {
    char *store, *options, *log;
    char *variable; /* what it tracks; no other agent does */
    uint64_t namespaces;
    pid_t pid;
    char address[64];
};

/* Not yet started. It is stopped and detached when the test ends. */
struct agent *agent_new(const char *options);
void agent_launch(struct agent *agent);
struct agent *agent_await_ready(struct agent *agent);
struct agent *agent_start(struct agent *agent);

/* Starts it in a new pid namespace, where all that the test launches from now on runs too. There it
 * sees none of the machine's own containers. */
struct agent *agent_start_apart(struct agent *agent);

/* Returns its wait status. */
int agent_stop(struct agent *agent, int signal);
int agent_detach(struct agent *agent);

/* Kept from test to test, since loading is slow under emulation; agent_new() stops it. */
struct agent *common_agent(void);
void common_agent_stop(void);

/* The NAME=VALUE that makes a process the root of a tree with this id. */
char *agent_marker(const struct agent *agent, const char *id);

/* Waits for at least `count` stored records whose id starts so, and returns all such. */
json_t *agent_records(const struct agent *agent, const char *prefix, size_t count);

/* Waits for the record with this id, which must be the only one. */
json_t *agent_record(const struct agent *agent, const char *id);

/* The sum of the series on /metrics that start with `series`, of which there must be one. */
double agent_metric(const struct agent *agent, const char *series);

/* The ids of the BPF objects that a process holds open. `kind` is "prog", "map" or "link". */
GArray *held_objects(pid_t pid, const char *kind);
