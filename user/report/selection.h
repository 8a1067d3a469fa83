/* The options that choose records. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A GOptionEntry for --store, which fills a GStrv to pass to store_read(). */
#define STORES_OPTION(paths)                                                  \
    {                                                                         \
        "store", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, paths,                    \
            "A store, an export or a folder of them; may be repeated", "PATH" \
    }

/* Reads the value of --since: an age such as 90m or 7d, or a date or time, in UTC unless it names
 * a zone. NULL gives 0, which selects everything. */
bool since_parse(const char *text, int64_t *since, GError **error);
