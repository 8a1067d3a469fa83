/* The memory autoset rule: a map's memory in proportion to its input. */
#pragma once

#include "hadoop/conf.h"

#define RULE_UNIT_MB_KEY "map.memory-autoset.unit-mb"

struct rule {
    int64_t unit_mb, unit_bytes; /* both above 0 */
    bool enabled;
};

bool rule_read(const struct conf *conf, struct rule *rule, GError **error);

/* ceil(input_bytes * unit_mb / unit_bytes), exact. UNKNOWN if the input is unknown or negative,
 * or if the result passes 63 bits. */
int64_t rule_mb(const struct rule *rule, int64_t input_bytes);
