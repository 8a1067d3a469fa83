#pragma once

#include <stdint.h>
#include <sys/types.h>

/* A process, as the loader's pid namespace numbers it. It may have ended. */
struct process_id {
    pid_t pid;
    pid_t own_pid; /* as its own pid namespace numbers it */
    uid_t uid;
    gid_t gid;
    int64_t start_ns; /* on CLOCK_BOOTTIME: tells its files from those of an earlier such pid */
};

/* How a tree was started. All of the text is the task's own: untrusted, and never stored whole. */
struct launch {
    /* The tree's first `java`, and until there is one, its root. */
    struct process_id process;
    /* The last 1 KiB of that process's arguments; NULL-ended. One that was cut is left out. */
    char **arguments;
    char *variable; /* the NAME=value that names the tree, or NULL */
    char *script;   /* the launch script's path as the root was given it, or NULL */
    char *command;  /* the root's program name */
};
