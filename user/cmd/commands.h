/* Each command takes its own name as argv[0], and returns the exit status. If it sets the error,
 * main prints it. */
#pragma once

#include <glib.h>

enum { EXIT_DIFFERS = 1, EXIT_ERROR = 2 };

#define COMMANDS(X)                                                               \
    X(run, "measure a command and everything that it starts")                     \
    X(agent, "find this node's tasks, store a record of each, and serve metrics") \
    X(top, "show live tasks")                                                     \
    X(report, "list stored records, or rank jobs, users and queues by waste")     \
    X(explain, "tell how one task ended and what to change")                      \
    X(compare, "set two jobs side by side")                                       \
    X(verify, "check the kernel's figures against procfs or Hadoop's counters")   \
    X(autoset, "work out the memory to ask for")                                  \
    X(export, "write new records as JSON Lines, by date")                         \
    X(check, "tell whether this node can run taskmeter")

#define DECLARE_COMMAND(name, summary) int cmd_##name(int argc, char **argv, GError **error);
COMMANDS(DECLARE_COMMAND)
