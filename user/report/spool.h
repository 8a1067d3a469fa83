/* Sorts any number of rows in bounded memory. */
#pragma once

#include "store/sql.h"

struct order {
    const struct field *field; /* unknown values come last */
    bool descending;
    int64_t limit; /* how many rows to keep; 0 keeps all */
};

/* Keeps only `fields` and the order's own, and breaks ties by `fields` in turn. */
struct spool *spool_new(const struct field *fields, size_t count, const struct order *order,
                        GError **error);
void spool_free(struct spool *spool);

/* A row_visitor. A failure is reported by spool_visit(). */
void spool_add(const void *row, void *spool);

/* Reads each row into `row`, in order, and visits it. */
bool spool_visit(struct spool *spool, void *row, row_visitor *visit, void *context, GError **error);

typedef struct spool Spool;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spool, spool_free)
