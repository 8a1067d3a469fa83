#include "sizing/rule.h"

#include "error.h"
#include "field.h"
#include "sizing/task_settings.h"

#include <inttypes.h>

bool rule_read(const struct conf *conf, struct rule *rule, GError **error)
{
    struct task_settings map;
    *rule = (struct rule){.unit_bytes = 1 << 30};
    if (!task_settings_read(conf, TASK_MAP, &map, error) ||
        !conf_integer(conf, RULE_UNIT_MB_KEY, &rule->unit_mb, error) ||
        !conf_bytes(conf, "map.unit-input.length", &rule->unit_bytes, error) ||
        !conf_flag(conf, "map.memory-autoset.enabled", &rule->enabled, error))
        return false;
    if (rule->unit_mb <= 0)
        rule->unit_mb = map.memory_mb;
    return rule->unit_bytes > 0 ||
           fail(error, "map.unit-input.length is %" PRId64 ". Set it to 1 byte or more.",
                rule->unit_bytes);
}

int64_t rule_mb(const struct rule *rule, int64_t input_bytes)
{
    if (input_bytes < 0)
        return UNKNOWN;
    __int128 mb = ((__int128)input_bytes * rule->unit_mb + rule->unit_bytes - 1) / rule->unit_bytes;
    return mb <= INT64_MAX ? (int64_t)mb : UNKNOWN;
}
