/* The files that records are read from: stores, and JSON Lines. */
#pragma once

#include "store/schema.h"
#include "store/store.h"

struct sources {
    GPtrArray *stores, *exports; /* paths */
    unsigned files;              /* empty ones too */
};

/* Sorts the named files, and those in the named folders, by kind. NULL is the default store. */
bool sources_find(char *const *paths, struct sources *sources, GError **error);
void sources_clear(struct sources *sources);
typedef struct sources Sources;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sources, sources_clear)

/* A set of keys in fixed memory, known by their root_start_ns. It may hold some by mistake. */
struct sieve {
    uint8_t bits[1 << 20];
};

static inline uint32_t sieve_slot(int64_t root_start_ns)
{
    return (uint64_t)root_start_ns * 0x9e3779b97f4a7c15 >> 41;
}

static inline void sieve_add(struct sieve *sieve, int64_t root_start_ns)
{
    sieve->bits[sieve_slot(root_start_ns) / 8] |= 1 << sieve_slot(root_start_ns) % 8;
}

static inline bool sieve_has(const struct sieve *sieve, int64_t root_start_ns)
{
    return sieve->bits[sieve_slot(root_start_ns) / 8] & 1 << sieve_slot(root_start_ns) % 8;
}

/* One pass over a source. */
struct scan {
    const struct store_filter *filter; /* for a store; NULL selects everything */
    const struct sieve *sieve;         /* if not NULL, records outside it may be left out */
    GArray *fields;                    /* those to read, from stored_fields() */
    row_visitor *visit;                /* gets a struct stored_record */
    void *context;
};

bool database_scan(sqlite3 *db, const struct scan *scan, GError **error);
bool databases_scan(const GPtrArray *paths, const struct scan *scan, GError **error);

/* The hosts that a store has records of, in an array that owns them. */
GPtrArray *database_hosts(const char *path, GError **error);

bool lines_scan(const char *path, const struct scan *scan, GError **error);

/* Adds each record that may have `text` as a value. It parses nothing, and so is fast. */
bool lines_search(const char *path, const char *text, struct sieve *sieve, GError **error);
