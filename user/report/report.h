/* What `taskmeter report` prints. */
#pragma once

#include "output/output.h"
#include "report/totals.h"
#include "store/store.h"

struct conf;

struct report {
    char **stores;
    struct store_filter filter;
    bool over_grant_only;
    const struct grouping *grouping; /* NULL lists tasks */
    const char *fields, *sort;       /* as typed, or NULL */
    bool reverse;
    int64_t top; /* 0 for all */
};

bool report_print(const struct report *report, enum format format, GError **error);

/* `conf` holds the cluster's limits, for the advice. */
bool report_print_html(const struct report *report, const struct conf *conf, GError **error);

/* Visits the chosen records. `fields` is as in struct store_filter. */
bool report_read(const struct report *report, const char *const *fields, store_visitor *visit,
                 void *context, GError **error);

/* The order that was asked for, or else the most waste first. */
bool report_order(const struct report *report, const GArray *fields, struct order *order,
                  GError **error);
