/* What a cluster grants and enforces. */
#pragma once

#include "hadoop/conf.h"

#define MINIMUM_ALLOCATION_KEY "yarn.scheduler.minimum-allocation-mb"
#define MAXIMUM_ALLOCATION_KEY "yarn.scheduler.maximum-allocation-mb"

#define VIRTUAL_CHECK_KEY "yarn.nodemanager.vmem-check-enabled"
#define DEFAULT_VIRTUAL_RATIO 2.1

struct limits {
    int64_t minimum_mb, maximum_mb, step_mb;
    const char *step_key;
    bool rounding_assumed; /* the configuration sets neither the minimum nor the step */
    double virtual_ratio;  /* virtual size allowed per byte granted; 0 if it is not checked */
    bool virtual_assumed;  /* the configuration does not prove that it is */
    bool sums_rss;         /* pages shared through fork count once in each process */
};

/* Where the configuration leaves doubt, the stricter limit is taken. */
bool limits_read(const struct conf *conf, struct limits *limits, GError **error);

/* For what may not run under YARN at all: drops each limit that is only Hadoop's default. */
void limits_drop_defaults(struct limits *limits, const struct conf *conf);

/* The scheduler's rounding. UNKNOWN for an unknown request. */
int64_t limits_grant(const struct limits *limits, int64_t request_mb);
