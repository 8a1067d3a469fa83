/* Keeps a store within its bounds. */
#include "output/timestamp.h"
#include "store/writer.h"

#include <inttypes.h>

/* Records go in small transactions, which keep the log small on a disk that is nearly full. */
enum { LARGEST_STEP = 1000, RECORD_BYTES_AT_MOST = 4096, PRUNE_PATIENCE_MS = 100 };

/* The stored_time of the last record to drop next, or UNKNOWN if all is within bounds. */
static bool find_cut(sqlite3 *db, const struct store_bounds *bounds, int64_t *cut, GError **error)
{
    int64_t bytes;
    if (!sql_integer(db, &bytes, error,
                     "SELECT (page_count - freelist_count) * page_size"
                     " FROM pragma_page_count, pragma_freelist_count, pragma_page_size"))
        return false;
    int64_t before = 0, step = LARGEST_STEP, now = timestamp_now();
    if (bounds->max_bytes > 0 && bytes > bounds->max_bytes) {
        before = INT64_MAX;
        step = MIN(step, (bytes - bounds->max_bytes) / RECORD_BYTES_AT_MOST + 1);
    } else if (bounds->max_age_days > 0 && bounds->max_age_days < now / NANOS_PER_DAY) {
        before = now - bounds->max_age_days * NANOS_PER_DAY;
    }
    return sql_integer(db, cut, error,
                       "SELECT max(stored_time) FROM (SELECT stored_time FROM records"
                       " WHERE stored_time < %" PRId64 " ORDER BY stored_time LIMIT %" PRId64 ")",
                       before, step);
}

static bool drop_through(struct store *store, int64_t cut, GError **error)
{
    sqlite3 *db = store->db;
    if (!sql_run(db, error, "BEGIN IMMEDIATE"))
        return false;
    bool ok = sql_run(db, error,
                      "UPDATE state SET dropped_unexported = dropped_unexported + (SELECT count(*)"
                      " FROM records WHERE stored_time > last_exported AND stored_time <= %" PRId64
                      "); DELETE FROM records WHERE stored_time <= %" PRId64
                      "; PRAGMA incremental_vacuum",
                      cut, cut);
    return sql_finish(db, ok, error) && sql_integer(db, &store->dropped_unexported, error,
                                                    "SELECT dropped_unexported FROM state");
}

bool store_prune(struct store *store, const struct store_bounds *bounds, GError **error)
{
    sqlite3_busy_timeout(store->db, PRUNE_PATIENCE_MS);
    for (int64_t cut; find_cut(store->db, bounds, &cut, error);) {
        if (!known(cut))
            return true;
        if (!drop_through(store, cut, error))
            return false;
    }
    return false;
}

int64_t store_dropped_unexported(const struct store *store)
{
    return store->dropped_unexported;
}
