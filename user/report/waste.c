#include "report/waste.h"

#include "output/timestamp.h"

#include <math.h>

struct grant record_grant(const struct record *record)
{
    if (known(record->granted_mb))
        return (struct grant){record->granted_mb, false};
    int64_t mb =
        known(record->estimated_grant_mb) ? record->estimated_grant_mb : record->configured_mb;
    return (struct grant){mb, known(mb)};
}

static double peak_mb(const struct record *record)
{
    return record->peak_memory_bytes / 0x1p20;
}

static double gb_hours(const struct record *record, double mb)
{
    if (!known(record_over_grant(record)) || !known(record->wall_ns))
        return NAN;
    return mb / 1024 * record->wall_ns / NANOS_PER_HOUR;
}

double record_reserved_gb_hours(const struct record *record)
{
    return gb_hours(record, record_grant(record).mb);
}

double record_wasted_gb_hours(const struct record *record)
{
    double unused_mb = record_grant(record).mb - peak_mb(record);
    return gb_hours(record, MAX(unused_mb, 0));
}

int64_t record_over_grant(const struct record *record)
{
    int64_t mb = record_grant(record).mb;
    return known(mb) && known(record->peak_memory_bytes) ? peak_mb(record) > mb : UNKNOWN;
}
