/* Memory that a task held a grant for and did not use. A GB is 1024 of Hadoop's MB. */
#pragma once

#include "record.h"

/* The fields that these functions read, for store_filter.fields. */
#define WASTE_FIELDS \
    "granted_mb", "estimated_grant_mb", "configured_mb", "peak_memory_bytes", "wall_ns"

struct grant {
    int64_t mb;     /* may be UNKNOWN */
    bool estimated; /* whoever shows `mb` must then say so */
};

/* granted_mb, else estimated_grant_mb, else configured_mb. */
struct grant record_grant(const struct record *record);

/* Grant x wall time, and (grant - peak) x wall time but never below 0. Each is NAN unless the
 * grant, the peak and the wall time are all known. */
double record_reserved_gb_hours(const struct record *record);
double record_wasted_gb_hours(const struct record *record);

/* Whether the peak was above the grant: 0, 1 or UNKNOWN. */
int64_t record_over_grant(const struct record *record);
