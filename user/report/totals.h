/* Records added up by job, user or queue. */
#pragma once

#include "report/spool.h"
#include "report/waste.h"

struct total {
    const char *group; /* what the records have in common, as one string */
    const char *job, *job_id, *application_id, *job_key, *job_name, *user, *queue;
    int64_t tasks, peak_memory_bytes;
    /* Not in nanoseconds: a fleet's CPU time for a week overflows 64 bits. */
    double cpu_hours;
    double reserved_gb_hours, wasted_gb_hours, wasted_percent;
    /* Numbers of tasks. */
    int64_t over_grant, estimated_grants, unknown_waste, partial;
};

struct grouping {
    const char *name;
    const char *table_labels, *labels; /* the fields that name a row, with commas between */
    const char *const *reads;          /* for store_filter.fields */
    /* Sets the labels and the group, which it may build in `room`. */
    void (*label)(const struct record *record, struct total *total, GString *room);
};

const struct grouping *grouping_find(const char *name, GError **error);

/* The fields of struct total that a grouping fills, or those of them that suit a table. */
GArray *total_fields(const struct grouping *grouping, bool for_table);

struct totals *totals_new(const struct grouping *grouping);
void totals_free(struct totals *totals);

/* A store_visitor. A failure is reported by totals_visit(). */
void totals_add(const struct record *record, void *totals);

/* Visits each struct total, with `fields` set, in order. Call it once. */
bool totals_visit(struct totals *totals, const GArray *fields, const struct order *order,
                  row_visitor *visit, void *context, GError **error);

typedef struct totals Totals;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Totals, totals_free)
