/* The tables of a store. docs/store.md describes them. */
#pragma once

#include "record.h"
#include "store/sql.h"

/* In the order of the index, which gives a store's hosts without a scan. */
#define RECORD_KEY "host, boot_id, root_start_ns, root_pid"

/* A record as stores and exports hold it. */
struct stored_record {
    struct record record;
    int64_t stored_time; /* rises with each record that a store takes */
};

/* The fields of a stored record: the named ones of the record, or all if `names` is NULL, and
 * then stored_time. */
GArray *stored_fields(const char *const *names);

void stored_record_init(struct stored_record *stored);

/* Makes the tables, or brings them up to date. */
bool schema_prepare(sqlite3 *db, GError **error);

/* Refuses what this version cannot read. `empty` tells that there are no tables yet. */
bool schema_check(sqlite3 *db, bool *empty, GError **error);

/* A list for SELECT, with NULL for each field that was added after the store was last written. */
char *schema_columns(sqlite3 *db, const struct field *fields, size_t count);
