/* `verify` of running trees against procfs. Each function loads BPF programs of its own, prints to
 * standard output and returns the exit status, setting the error with EXIT_ERROR. */
#pragma once

#include "output/output.h"
#include "probe/probe.h"

/* Watches the tree under `pid`; or, if that is 0, every tree that `probe` names. */
int verify_running(pid_t pid, const struct probe_options *probe, double seconds, enum format format,
                   GError **error);

int verify_command(char **argv, bool verbose, enum format format, GError **error);
