/* `verify --history`: Hadoop's counters against the stored records. */
#pragma once

#include "output/output.h"

/* `paths` names .jhist files or folders of them. `stores` is as for store_read(). Both are
 * NULL-ended. Prints to standard output and returns the exit status, setting the error with
 * EXIT_ERROR. */
int verify_history(char *const *paths, char *const *stores, enum format format, GError **error);
