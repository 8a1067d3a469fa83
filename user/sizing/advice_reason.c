#include "sizing/advice.h"

#include <inttypes.h>

#define MB "%" PRId64 " MB"

G_GNUC_PRINTF(2, 3) static void add(GString *reason, const char *format, ...)
{
    if (reason->len > 0)
        g_string_append_c(reason, ' ');
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(reason, format, arguments);
    va_end(arguments);
}

static const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

static void tell_rule(GString *reason, const struct advisor *advisor, const struct advice *advice)
{
    const struct task_settings *settings = &advisor->settings;
    add(reason, "No measured runs.");
    bool below = known(advice->rule_mb) && advice->rule_mb < settings->memory_mb;
    if (below && !advisor->rule.enabled)
        add(reason,
            "The rule goes below the configured " MB " only if map.memory-autoset.enabled is true.",
            settings->memory_mb);
    else if (advice->physical_mb == advice->rule_mb)
        add(reason, "Sized by the rule.");
    int64_t aim = below && !advisor->rule.enabled ? settings->memory_mb : advice->rule_mb;
    if (!known(aim) || advice->physical_mb <= aim)
        return;
    if (settings->explicit_heap && advice->heap_mb <= settings->heap_mb)
        add(reason, "The explicit -Xmx needs " MB "%s: lower it in %s, or remove it.",
            advice->physical_mb, below ? " and cancels the saving" : "", settings->options_key);
    else
        add(reason, "Raised to " MB " for the JVM%s.", advice->physical_mb,
            settings->sort_mb > 0 ? " and the sort buffer (" SORT_MB_KEY ")" : "");
}

static void tell_evidence(GString *reason, const struct advisor *advisor,
                          const struct advice *advice)
{
    const struct model *model = &advisor->model;
    add(reason, "%" PRId64 " sample%s from %" PRId64 " run%s, margin %.0f%%.", model->complete,
        plural(model->complete), model->runs, plural(model->runs), 100 * model->margin);
    if (model->incomplete > 0)
        add(reason, "%" PRId64 " killed, failed or partial, taken only as a lower bound.",
            model->incomplete);
    if (model->unmet > 0)
        add(reason, "%" PRId64 " ran out of memory, so this is a step up: run it, and ask again.",
            model->unmet);
    int64_t most_bytes = model->measured[PART_OUTSIDE].most_bytes;
    if (known(most_bytes) && advice->input_bytes > most_bytes)
        add(reason, "Extrapolates beyond the largest measured input, %" PRId64 " bytes.",
            most_bytes);
    else if (!known(model->most_bytes) && known(advice->input_bytes))
        add(reason, "No sample has an input size, so this extrapolates as if it did not matter.");
    if (model->complete > 0 && !model_speaks_for(model, advice->input_bytes))
        add(reason, "That is too far to go below the configured size.");
}

static void tell_parts(GString *reason, const struct advisor *advisor, const struct advice *advice)
{
    const struct task_settings *settings = &advisor->settings;
    if (!known(advice->heap_mb) || advice->request_mb < advice->wanted_mb)
        return;
    add(reason, "Heap " MB ", and " MB " off-heap", advice->heap_mb,
        advice->physical_mb - advice->heap_mb);
    if (advisor->model.children_mb > NOTABLE_CHILDREN_MB)
        add(reason, "and in child processes (which held up to %.0f MB)",
            advisor->model.children_mb);
    g_string_append_c(reason, '.');
    if (advisor->model.resident_heap_mb == 0)
        add(reason, "With no GC figures the heap is not shrunk: remove -XX:-UsePerfData or "
                    "-XX:+PerfDisableSharedMem if the job sets them.");
    if (settings->explicit_heap && settings->heap_mb != advice->heap_mb)
        add(reason, "Change the explicit -Xmx in %s too%s.", settings->options_key,
            settings->heap_mb > advice->heap_mb ? ", or it cancels the saving" : "");
}

static void tell_limits(GString *reason, const struct advisor *advisor, const struct advice *advice)
{
    const struct limits *limits = &advisor->limits;
    if (advice->wanted_mb > advice->physical_mb)
        add(reason,
            "The virtual limit (%g times the container%s) raises " MB " to " MB
            ": set " VIRTUAL_CHECK_KEY " to false%s.",
            limits->virtual_ratio, limits->virtual_assumed ? ", assumed to be enforced" : "",
            advice->physical_mb, advice->wanted_mb,
            limits->virtual_assumed ? ", or pass the yarn-site.xml that does" : "");
    if (advice->request_mb < advice->wanted_mb)
        add(reason,
            "Cut from " MB " to the scheduler's maximum, so the task may be killed: "
            "raise " MAXIMUM_ALLOCATION_KEY ", or give each task less input.",
            advice->wanted_mb);
    int64_t configured_mb = advisor->settings.memory_mb;
    if (advice->request_mb < configured_mb &&
        advice->granted_mb >= limits_grant(limits, configured_mb))
        add(reason, "The scheduler's rounding to " MB " cancels the saving: lower %s%s.",
            advice->granted_mb,
            advice->granted_mb == limits->minimum_mb ? MINIMUM_ALLOCATION_KEY : limits->step_key,
            limits->rounding_assumed ? ", or pass the yarn-site.xml that does" : "");
    if (advisor_final_key(advisor))
        add(reason, "%s is final, so a job cannot apply this.", advisor_final_key(advisor));
}

char *advice_reason(const struct advisor *advisor, const struct advice *advice)
{
    GString *reason = g_string_new(NULL);
    if (advisor->measured) {
        tell_evidence(reason, advisor, advice);
        tell_parts(reason, advisor, advice);
    } else {
        tell_rule(reason, advisor, advice);
    }
    tell_limits(reason, advisor, advice);
    return g_string_free(reason, FALSE);
}
