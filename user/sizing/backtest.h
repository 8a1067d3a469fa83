/* Replays runs in time order, sizing each from those that ended before it began. */
#pragma once

#include "hadoop/conf.h"
#include "sizing/sample.h"

enum policy {
    POLICY_CONFIGURED,
    POLICY_RULE,
    POLICY_HIGHEST,
    POLICY_P90,
    POLICY_OURS_PER_JOB,
    POLICY_OURS_PER_SPLIT,
    POLICY_COUNT,
};

struct score {
    const char *policy;
    int64_t attempts; /* those that the policy has a size for */
    int64_t kills;
    /* The size less the peak, over the attempts that it would not kill. NAN with none. */
    double mean_slack_mb, slack_share, slack_gb_hours;
    double reserved_gb_hours;
};

/* `jobs` is from recurring_jobs.h. */
bool backtest(const struct conf *conf, GTree *jobs, struct score scores[POLICY_COUNT],
              GError **error);
