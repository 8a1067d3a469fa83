/* Totals for each pair of kind and user, in a bounded number of groups. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum {
    MAX_GROUPS = 256,
    GROUP_IDLE_SECONDS = 3600, /* after which a group may give up its place */
};

struct group {
    int64_t used_at;
    double values[];
};

struct groups {
    GHashTable *by_labels; /* of struct group */
    size_t value_count;
    GString *labels;
};

struct groups groups_new(size_t value_count);
void groups_clear(struct groups *groups);

/* A pair's values, which start at 0. Users for whom there is no room share one group for each kind.
 * `now` is in seconds. */
double *groups_values(struct groups *groups, const char *kind, const char *user, int64_t now);

/* Adds name="value" to a list of Prometheus labels. The value is any UTF-8, or NULL. */
void labels_add(GString *labels, const char *name, const char *value);
