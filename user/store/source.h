/* The files that records are read from: stores, and JSON Lines. */
#pragma once

#include "store/schema.h"
#include "store/store.h"

struct sources {
    GPtrArray *stores, *exports; /* paths */
};

/* Sorts the named files, and those in the named folders, by kind. NULL is the default store. */
bool sources_find(char *const *paths, struct sources *sources, GError **error);
void sources_clear(struct sources *sources);
typedef struct sources Sources;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sources, sources_clear)

/* One pass over a source. */
struct scan {
    const struct store_filter *filter;
    GArray *fields;     /* those to read, from stored_fields() */
    row_visitor *visit; /* gets a struct stored_record */
    void *context;
};

/* Opens a store for reading. `empty` tells that it has no tables yet. */
sqlite3 *database_open(const char *path, bool *empty, GError **error);
bool database_scan(sqlite3 *db, const struct scan *scan, GError **error);

/* Adds the hosts that a store has records of to `hosts`, as strings that it owns. */
bool database_hosts(sqlite3 *db, GPtrArray *hosts, GError **error);

bool lines_scan(const char *path, const struct scan *scan, GError **error);
