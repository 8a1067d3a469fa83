#include "sizing/advice.h"

#include <math.h>

/* A NodeManager that judges virtual size has killed by its third look, after 9 s. */
#define VIRTUAL_PROOF_NS (15 * 1000000000L)
/* What every JVM reserves from its start, beside its heap. */
#define JVM_LEAST_RESERVED_MB 1400
/* Hadoop's default, mapreduce.job.heap.memory-mb.ratio. */
#define USUAL_HEAP_SHARE 0.8

bool advice_applies_to(const char *kind)
{
    return kind && task_kind_of(kind) != TASK_APP_MASTER;
}

/* The configuration that we are given may be the cluster's and not the job's, or none at all. */
static void complete_settings(struct advisor *advisor, struct sample_span window)
{
    const struct conf *conf = advisor->conf;
    struct task_settings *settings = &advisor->settings;
    const struct sample *oldest = window.samples, *latest = oldest + window.count - 1;
    bool sized =
        settings->explicit_heap || (settings->memory_key && conf_has(conf, settings->memory_key));
    if (!sized && latest->configured_mb > 0) {
        settings->memory_mb = MIN(latest->configured_mb, INT32_MAX);
        if (advisor->kind != TASK_OTHER)
            settings->heap_mb =
                ceil(latest->heap.limit_mb ?: USUAL_HEAP_SHARE * settings->memory_mb);
    }
    if (!sized && oldest->configured_mb > 0 && !conf_has(conf, RULE_UNIT_MB_KEY))
        advisor->rule.unit_mb = oldest->configured_mb;
    if (advisor->kind != TASK_MAP || !known(latest->sort_mb))
        return;
    bool stated = conf_has(conf, latest->sort_mb > 0 ? SORT_MB_KEY : REDUCES_KEY);
    settings->sort_mb = MAX(latest->sort_mb, stated ? settings->sort_mb : 0);
}

/* What happened to the samples outweighs a doubtful configuration. */
static void observe_virtual_limit(struct limits *limits, struct sample_span window)
{
    const struct sample *latest = window.samples + window.count - 1;
    bool killed = false, spared = false, unchecked = true;
    for (const struct sample *sample = window.samples; sample <= latest; sample++) {
        if (samples_share_run(sample, latest))
            unchecked &= sample->vmem_checked == 0;
        double steady_mb = fmin(sample->virtual_mb, sample->heap.limit_mb + JVM_LEAST_RESERVED_MB);
        killed |= sample->outcome == OUTCOME_OUT_OF_VIRTUAL;
        spared |= sample->outcome == OUTCOME_COMPLETE && sample->wall_ns > VIRTUAL_PROOF_NS &&
                  sample->heap.limit_mb > 0 && sample->granted_mb > 0 &&
                  steady_mb > limits->virtual_ratio * sample->granted_mb;
    }
    if (killed) {
        limits->virtual_ratio = limits->virtual_ratio ?: DEFAULT_VIRTUAL_RATIO;
        limits->virtual_assumed = false;
    } else if ((spared || unchecked) && limits->virtual_assumed) {
        limits->virtual_ratio = 0;
    }
}

/* The scheduler's step divides every grant, which can show that it is below Hadoop's default. */
static void observe_step(struct limits *limits, const GArray *samples)
{
    int64_t step = limits->step_mb;
    for (size_t i = 0; i < samples->len; i++) {
        const struct sample *sample = &g_array_index(samples, struct sample, i);
        for (int64_t rest = sample->grant_measured ? sample->granted_mb : 0; rest > 0;) {
            int64_t next = step % rest;
            step = rest;
            rest = next;
        }
    }
    limits->minimum_mb = limits->step_mb = step;
}

struct advisor *advisor_for_span(const struct conf *conf, const char *kind, struct sample_span all,
                                 const struct limits *limits, GError **error)
{
    struct advisor advisor = {.conf = conf,
                              .kind_name = g_intern_string(kind),
                              .kind = task_kind_of(kind),
                              .limits = *limits,
                              .measured = all.count > 0};
    if (!task_settings_read(conf, advisor.kind, &advisor.settings, error) ||
        !rule_read(conf, &advisor.rule, error))
        return NULL;
    if (advisor.measured) {
        struct sample_span window = model_window(all);
        complete_settings(&advisor, window);
        observe_virtual_limit(&advisor.limits, window);
        advisor.model = model_fit(window, &advisor.settings, limits->sums_rss);
    }
    return g_memdup2(&advisor, sizeof advisor);
}

struct advisor *advisor_new(const struct conf *conf, const char *kind, const GArray *samples,
                            GError **error)
{
    struct limits limits;
    if (!limits_read(conf, &limits, error))
        return NULL;
    if (g_str_equal(kind, "command"))
        limits_drop_defaults(&limits, conf);
    else if (samples && limits.rounding_assumed)
        observe_step(&limits, samples);
    g_autoptr(GArray) chosen = samples ? samples_of_kind(samples, kind) : samples_new();
    struct sample_span all = {(struct sample *)chosen->data, chosen->len};
    return advisor_for_span(conf, kind, all, &limits, error);
}

void advisor_free(struct advisor *advisor)
{
    g_free(advisor);
}

struct sizes {
    double heap, outside, virtual_outside;
};

static struct sizes unmeasured_sizes(const struct advisor *advisor, int64_t rule)
{
    const struct task_settings *settings = &advisor->settings;
    double configured = MAX(0, settings->memory_mb);
    double wanted = known(rule) && advisor->rule.enabled ? rule : fmax(configured, rule);
    if (!known(settings->heap_mb))
        return (struct sizes){0, fmax(wanted, configured), 0};

    double heap = settings->heap_mb;
    if (!settings->explicit_heap && wanted != configured) {
        double scaled = fmin(heap * wanted / configured, wanted - jvm_overhead_mb(wanted));
        heap = wanted > configured ? fmax(heap, scaled) : scaled;
    }
    heap = ceil(fmax(heap, least_heap_mb(settings)));
    return (struct sizes){heap, fmax(wanted - heap, jvm_overhead_mb(heap)),
                          JVM_RESERVED_MB + heap_tables_mb(heap)};
}

static struct sizes measured_sizes(const struct advisor *advisor, int64_t input_bytes)
{
    const struct model *model = &advisor->model;
    double heap = model_mb(model, PART_HEAP, input_bytes);
    double outside = model_mb(model, PART_OUTSIDE, input_bytes);
    if (!model_speaks_for(model, input_bytes)) {
        double configured = MAX(0, advisor->settings.memory_mb);
        heap = fmax(heap, fmin(advisor->settings.heap_mb, configured));
        outside = fmax(outside, configured - heap);
    }
    double tables =
        model->resident_heap_mb > 0 ? heap_tables_mb(fmax(0, heap - model->resident_heap_mb)) : 0;
    return (struct sizes){ceil(heap), outside + tables,
                          model_mb(model, PART_VIRTUAL_OUTSIDE, input_bytes) + tables};
}

static int64_t whole_mb(double mb)
{
    return ceil(CLAMP(mb - 1e-6, 1, 1e18));
}

/* The heap is the one part that can be made to fit, but it gives up no more than its share. */
static int64_t heap_within(const struct advisor *advisor, const struct sizes *sizes, double mb)
{
    double ratio = advisor->limits.virtual_ratio;
    double room = fmax(mb - sizes->outside, sizes->heap * mb / (sizes->heap + sizes->outside));
    if (ratio > 0)
        room = fmin(room, mb * ratio - sizes->virtual_outside);
    double least = fmin(least_heap_mb(&advisor->settings), USUAL_HEAP_SHARE * mb);
    return whole_mb(floor(fmin(sizes->heap, fmax(room, least))));
}

struct advice advisor_advise(const struct advisor *advisor, int64_t input_bytes)
{
    if (!known(input_bytes) && advisor->measured)
        input_bytes = advisor->model.most_bytes;
    struct advice advice = {.input_bytes = input_bytes, .rule_mb = UNKNOWN, .heap_mb = UNKNOWN};
    int64_t rule = UNKNOWN;
    if (advisor->kind == TASK_MAP && known(input_bytes)) {
        advice.rule_mb = rule_mb(&advisor->rule, input_bytes);
        rule = known(advice.rule_mb) ? advice.rule_mb : INT64_MAX;
    }
    struct sizes sizes =
        advisor->measured ? measured_sizes(advisor, input_bytes) : unmeasured_sizes(advisor, rule);
    const struct limits *limits = &advisor->limits;
    advice.physical_mb = advice.wanted_mb = whole_mb(sizes.heap + sizes.outside);
    if (limits->virtual_ratio > 0)
        advice.wanted_mb = MAX(advice.wanted_mb, whole_mb((sizes.heap + sizes.virtual_outside) /
                                                          limits->virtual_ratio));
    advice.request_mb = MIN(advice.wanted_mb, limits->maximum_mb);
    advice.granted_mb = limits_grant(limits, advice.request_mb);
    if (!known(advisor->settings.heap_mb))
        return advice;

    advice.heap_mb = advice.request_mb < advice.wanted_mb
                         ? heap_within(advisor, &sizes, advice.request_mb)
                         : whole_mb(sizes.heap);
    return advice;
}
