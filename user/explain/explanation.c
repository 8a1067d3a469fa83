#include "explain/explanation.h"

#include "hadoop/end_reason.h"
#include "sizing/advice.h"

#include <inttypes.h>

static bool ended(const struct record *record, const char *reason)
{
    return g_strcmp0(record->end_reason, reason) == 0;
}

static void tell_limit_kill(GString *text, const struct record *record, const char *measure,
                            int64_t peak_bytes)
{
    g_autofree char *peak = output_human(FIELD_BYTES, peak_bytes);
    g_autofree char *grant = output_human(FIELD_MEGABYTES, record->granted_mb);
    g_string_append_printf(text,
                           "The NodeManager killed it for its %s, which reached %s in a container "
                           "of %s.",
                           measure, peak, grant);
}

static void tell_signal(GString *text, const struct record *record)
{
    int64_t number = record->signal > 0 ? record->signal : record->exit_code - 128;
    g_string_append_printf(text, "Signal %" PRId64 " ended it.", number);
    if (!record->container_id)
        return;
    if (g_strcmp0(record->granted_source, "nodemanager") == 0)
        g_string_append(text, " The NodeManager named no limit. The usual causes are a killed job, "
                              "a timeout, and a speculative attempt that lost.");
    else
        g_string_append(text, " The agent had no answer from the NodeManager, so a memory limit "
                              "may be the cause: see the agent's --nodemanager option.");
}

static void tell_failure(GString *text, const struct record *record)
{
    if (record->exit_code > 0)
        g_string_append_printf(text, "It exited with status %" PRId64, record->exit_code);
    else
        g_string_append(text, "It reported an error");
    g_string_append(text, ", with no sign of a lack of memory.");
    if (record->container_id)
        g_string_append_printf(text, " See `yarn logs -containerId %s`.", record->container_id);
}

static char *ending_of(const struct record *record)
{
    GString *text = g_string_new(NULL);
    if (ended(record, END_FINISHED)) {
        g_string_append(text, "It ran to its end.");
        if (record->oom_killed == 1)
            g_string_append(text, " But the kernel killed one of its processes for memory.");
    } else if (ended(record, END_KERNEL_OOM)) {
        g_string_append(text, "The kernel killed one of its processes, because its cgroup or the "
                              "whole node ran out of memory.");
    } else if (ended(record, END_PHYSICAL_LIMIT)) {
        tell_limit_kill(text, record, "summed RSS", record->peak_rss_bytes);
    } else if (ended(record, END_VIRTUAL_LIMIT)) {
        tell_limit_kill(text, record, "virtual size", record->peak_vmem_bytes);
        g_string_append(text, " That is address space, not memory in use.");
    } else if (ended(record, END_HEAP_EXHAUSTED)) {
        g_string_append(text, "Its JVM ran out of heap. A larger container helps only if -Xmx "
                              "grows with it.");
    } else if (ended(record, END_PREEMPTED)) {
        g_string_append(text, "YARN took the container back while its application went on. Its "
                              "memory use is not the cause: look at its queue's capacity.");
    } else if (ended(record, END_KILLED) && end_was_by_signal(record)) {
        tell_signal(text, record);
    } else if (ended(record, END_FAILED)) {
        tell_failure(text, record);
    } else {
        g_string_append(text, "Its end was not seen.");
    }
    if (record->partial == 1)
        g_string_append(text,
                        " Part of its life was not measured, so its figures are lower bounds.");
    return g_string_free(text, FALSE);
}

static bool advise(struct explanation *explanation, const struct conf *conf, const GArray *samples,
                   GError **error)
{
    const struct record *record = &explanation->record;
    g_autoptr(Advisor) advisor = advisor_new(conf, record->kind, samples, error);
    if (!advisor)
        return false;
    struct advice advice = advisor_advise(advisor, record->input_bytes);
    explanation->request_mb = advice.request_mb;
    explanation->heap_mb = advice.heap_mb;
    explanation->advice = advice_reason(advisor, &advice);

    /* One size serves all of a job's maps, so the options must cover its largest split. */
    struct advice for_all = advisor_advise(advisor, UNKNOWN);
    if (for_all.request_mb < advice.request_mb)
        for_all = advice;
    g_autoptr(GPtrArray) settings = g_ptr_array_new_with_free_func(g_free);
    if (!advice_add_settings(advisor, &for_all, settings, error))
        return false;
    if (settings->len > 0)
        explanation->options = g_strchomp(settings_as_options(settings));
    return true;
}

bool explanation_make(struct explanation *explanation, const struct record *record,
                      const struct conf *conf, const GArray *samples, GError **error)
{
    *explanation = (struct explanation){
        .record = *record, .ending = ending_of(record), .request_mb = UNKNOWN, .heap_mb = UNKNOWN};
    if (!record->kind || !advice_applies_to(record->kind) || samples->len == 0)
        return true;
    return advise(explanation, conf, samples, error);
}

void explanation_clear(struct explanation *explanation)
{
    g_free(explanation->ending);
    g_free(explanation->advice);
    g_free(explanation->options);
}
