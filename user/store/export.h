/* Copies a store's new records to date-partitioned JSON Lines. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct exported_file {
    const char *path;
    int64_t records;
};

struct export_request {
    const char *folder;
    bool again; /* also what has gone to this folder before */
    void (*written)(const struct exported_file *file, void *context);
    void *context;
};

/* `paths` is as for store_read(), but names only stores. */
bool store_export(char *const *paths, const struct export_request *request, GError **error);
