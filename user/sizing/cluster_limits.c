#include "sizing/cluster_limits.h"

#include "error.h"
#include "field.h"

#include <inttypes.h>

#define ENFORCED_KEY "yarn.nodemanager.resource.memory.enforced"

/* The Fair scheduler has a step of its own; the others step by the minimum. */
static bool read_step(const struct conf *conf, struct limits *limits, GError **error)
{
    static const char *const fair_keys[] = {"yarn.scheduler.increment-allocation-mb",
                                            "yarn.resource-types.memory-mb.increment-allocation"};
    g_autofree char *scheduler = g_strdup("");
    if (!conf_text(conf, "yarn.resourcemanager.scheduler.class", &scheduler, error))
        return false;
    bool fair = strstr(scheduler, "FairScheduler") != NULL;
    limits->step_key = fair ? fair_keys[0] : MINIMUM_ALLOCATION_KEY;
    limits->step_mb = fair ? 1024 : limits->minimum_mb;
    for (size_t i = 0; fair && i < G_N_ELEMENTS(fair_keys); i++) {
        int64_t step = UNKNOWN;
        if (!conf_integer(conf, fair_keys[i], &step, error))
            return false;
        if (known(step)) {
            limits->step_mb = step;
            limits->step_key = fair_keys[i];
        }
    }
    limits->rounding_assumed =
        !conf_has(conf, MINIMUM_ALLOCATION_KEY) && !conf_has(conf, limits->step_key);
    return (limits->step_mb > 0 && limits->step_mb <= INT32_MAX) ||
           fail(error, "%s is %" PRId64 ". Set it to a size in MB, 1 or more.", limits->step_key,
                limits->step_mb);
}

static bool read_enforcement(const struct conf *conf, struct limits *limits, GError **error)
{
    bool virtual_check = true, cgroup = false, cgroup_enforced = true;
    if (!conf_flag(conf, VIRTUAL_CHECK_KEY, &virtual_check, error) ||
        !conf_real(conf, "yarn.nodemanager.vmem-pmem-ratio", &limits->virtual_ratio, error) ||
        !conf_flag(conf, "yarn.nodemanager.resource.memory.enabled", &cgroup, error) ||
        !conf_flag(conf, ENFORCED_KEY, &cgroup_enforced, error))
        return false;
    if (limits->virtual_ratio < 0.99)
        return fail(error, "yarn.nodemanager.vmem-pmem-ratio is %g. Set it to 1 or more.",
                    limits->virtual_ratio);
    /* A NodeManager stops judging sizes itself once a cgroup does. Some releases also stop when
     * there is no cgroup, but others do not. */
    limits->sums_rss = !(cgroup && cgroup_enforced);
    if (!virtual_check || !limits->sums_rss)
        limits->virtual_ratio = 0;
    limits->virtual_assumed =
        !conf_has(conf, VIRTUAL_CHECK_KEY) || (conf_has(conf, ENFORCED_KEY) && cgroup_enforced);
    return true;
}

bool limits_read(const struct conf *conf, struct limits *limits, GError **error)
{
    *limits = (struct limits){
        .minimum_mb = 1024, .maximum_mb = 8192, .virtual_ratio = DEFAULT_VIRTUAL_RATIO};
    if (!conf_integer(conf, MINIMUM_ALLOCATION_KEY, &limits->minimum_mb, error) ||
        !conf_integer(conf, MAXIMUM_ALLOCATION_KEY, &limits->maximum_mb, error))
        return false;
    if (limits->minimum_mb < 0 || limits->maximum_mb < MAX(limits->minimum_mb, 1) ||
        limits->maximum_mb > INT32_MAX)
        return fail(error,
                    MINIMUM_ALLOCATION_KEY " is %" PRId64 " and " MAXIMUM_ALLOCATION_KEY
                                           " is %" PRId64 ". Set them to sizes in MB, in order.",
                    limits->minimum_mb, limits->maximum_mb);
    return read_step(conf, limits, error) && read_enforcement(conf, limits, error);
}

void limits_drop_defaults(struct limits *limits, const struct conf *conf)
{
    if (!conf_has(conf, MINIMUM_ALLOCATION_KEY))
        limits->minimum_mb = 1;
    if (!conf_has(conf, limits->step_key))
        limits->step_mb = 1;
    if (!conf_has(conf, MAXIMUM_ALLOCATION_KEY))
        limits->maximum_mb = INT32_MAX;
    if (limits->virtual_assumed)
        limits->virtual_ratio = 0;
}

int64_t limits_grant(const struct limits *limits, int64_t request_mb)
{
    if (!known(request_mb))
        return UNKNOWN;
    int64_t mb = CLAMP(request_mb, limits->minimum_mb, limits->maximum_mb);
    return MIN((mb + limits->step_mb - 1) / limits->step_mb * limits->step_mb, limits->maximum_mb);
}
