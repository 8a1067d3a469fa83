#pragma once

#include <glib.h>

/* The input length of each map in a job.splitmetainfo, in task order, as an array of int64_t. A
 * combined split has the sum of its parts. */
GArray *splits_read(const char *path, GError **error);

/* The same from the file's bytes. `name` is for messages. */
GArray *splits_parse(const void *bytes, size_t size, const char *name, GError **error);
