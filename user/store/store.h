/* Records on disk. */
#pragma once

#include "record.h"

#define STORE_DEFAULT_PATH "/var/lib/taskmeter/records.db"

/* Opens a store for writing, creating it and its folder if need be. */
struct store *store_open(const char *path, GError **error);
void store_close(struct store *store);

/* Stores all of the records or none. A record replaces an earlier one with its key. Waits for a
 * lock no longer than `wait_ms`. */
bool store_put(struct store *store, struct record *const *records, size_t count, int wait_ms,
               GError **error);

struct store_bounds {
    int64_t max_bytes, max_age_days;
};

#define STORE_DEFAULT_MAX_BYTES (INT64_C(1) << 30)
#define STORE_DEFAULT_MAX_AGE_DAYS 90

/* Drops the oldest records until the store is within its bounds. A bound of 0 is no bound. */
bool store_prune(struct store *store, const struct store_bounds *bounds, GError **error);

/* How many records pruning has ever dropped before they were exported. Reads no file. */
int64_t store_dropped_unexported(const struct store *store);

/* A member that is NULL or 0 selects everything. */
struct store_filter {
    const char *job; /* a job_id, an application_id or a job_key */
    const char *id;  /* an id, an attempt_id or a container_id */
    const char *user, *queue;
    int64_t since; /* start_time */
    /* The NULL-ended names of the only fields that the visitor needs, which is much faster. */
    const char *const *fields;
};

/* The record lives only for the call. */
typedef void store_visitor(const struct record *record, void *context);

/* Visits each matching record once, in no set order. `paths` is NULL-ended, and names stores,
 * exports or folders of them; NULL means the default store. */
bool store_read(char *const *paths, const struct store_filter *filter, store_visitor *visit,
                void *context, GError **error);

typedef struct store Store;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_close)
