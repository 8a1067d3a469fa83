#include "sizing/model.h"

#include <math.h>

enum {
    /* A month of a daily job, or more runs if they have few tasks. */
    WINDOW_RUNS = 32,
    WINDOW_SAMPLES = 200,
    LEAST_MARGIN_MB = 8,
};

/* Nothing tells how far a killed task would have grown. */
#define GROWTH_AFTER_KILL 2.0
/* Past this many times its measured input, a task falls back on its configured size. */
#define REACH 4.0
/* Inputs this close count as the same. */
#define LIKE_INPUT 0.9

double heap_tables_mb(double heap_mb)
{
    return heap_mb / 16;
}

double jvm_overhead_mb(double heap_mb)
{
    return JVM_RESIDENT_MB + heap_tables_mb(heap_mb);
}

static double sort_heap_mb(int64_t sort_mb)
{
    return HEAP_PER_LIVE * MAX(0, sort_mb);
}

double least_heap_mb(const struct task_settings *settings)
{
    return sort_heap_mb(settings->sort_mb) + 2 * HEAP_SPARE_MB;
}

struct sample_span model_window(struct sample_span all)
{
    size_t first = all.count;
    for (int runs = 0; first > 0 && (runs < WINDOW_RUNS || all.count - first < WINDOW_SAMPLES);
         runs++) {
        const struct sample *last = &all.samples[--first];
        while (first > 0 && samples_share_run(&all.samples[first - 1], last))
            first--;
    }
    return (struct sample_span){all.samples + first, all.count - first};
}

struct fitting {
    const struct task_settings *settings;
    bool sums_rss;
    double margin;
    /* If most samples have an exact live heap: the one of them with the most input, and the most
     * resident heap of any. Otherwise NULL. */
    const struct sample *witness;
    double witnessed_heap_mb;
};

static void find_witness(struct fitting *fitting, struct sample_span window, int64_t complete)
{
    const struct sample *best = NULL;
    int64_t exact = 0;
    for (size_t i = 0; i < window.count; i++) {
        const struct sample *sample = &window.samples[i];
        if (sample->outcome != OUTCOME_COMPLETE || sample->heap.limit_mb == 0 ||
            sample->heap.peak_missed)
            continue;
        exact++;
        fitting->witnessed_heap_mb =
            fmax(fitting->witnessed_heap_mb, sample->heap.most_resident_mb);
        if (!best || sample->input_bytes > best->input_bytes ||
            (sample->input_bytes == best->input_bytes && sample->heap.doubt > best->heap.doubt))
            best = sample;
    }
    fitting->witness = 2 * exact >= complete ? best : NULL;
}

/* Among many attempts, some always end before a collection tests their garbage, or collect at a
 * moment that could hide a peak. That counts only against one with more input or more heap than
 * those that left no such doubt. */
static double heap_need_of(const struct fitting *fitting, const struct sample *sample)
{
    const struct sample *witness = fitting->witness;
    if (witness && LIKE_INPUT * MAX(0, sample->input_bytes) <= MAX(0, witness->input_bytes) &&
        LIKE_INPUT * sample->heap.most_resident_mb < fitting->witnessed_heap_mb)
        return sample_heap_need_mb(sample, sample->heap.used_mb,
                                   fmin(sample->heap.doubt, witness->heap.doubt));
    if (sample->heap.peak_missed)
        return sample_heap_need_mb(sample, sample->heap.most_used_mb, 1);
    return sample_heap_need_mb(sample, sample->heap.used_mb, sample->heap.doubt);
}

struct demand {
    double mb[PART_COUNT];
};

static double with_margin(double mb, double margin)
{
    return mb + fmax(mb * margin, LEAST_MARGIN_MB);
}

static double heap_demand(const struct fitting *fitting, const struct sample *sample, bool unmet)
{
    double limit = sample->heap.limit_mb > 0 ? sample->heap.limit_mb : fitting->settings->heap_mb;
    double heap = sample->heap.limit_mb > 0 ? heap_need_of(fitting, sample) : limit;
    if (sample->outcome == OUTCOME_OUT_OF_HEAP)
        heap = limit * (unmet ? GROWTH_AFTER_KILL : 1 + fitting->margin);
    else if (unmet) /* It died before it showed what its heap would hold. */
        heap =
            fmax(heap, fmin(limit, GROWTH_AFTER_KILL * fmax(sample->rss_mb, sample->granted_mb)));
    if (known(sample->sort_mb))
        heap += sort_heap_mb(fitting->settings->sort_mb) - sort_heap_mb(sample->sort_mb);
    return fmax(heap, least_heap_mb(fitting->settings));
}

/* Part of the peak was garbage that a smaller heap will not hold, but nothing tells exactly how
 * much. Either of two sizes is safe: the whole new heap with the most that can have been outside
 * the old one, or the old peak. */
static double outside_demand(const struct fitting *fitting, const struct sample *sample,
                             double peak, double heap)
{
    double rest_of_peak = with_margin(peak, fitting->margin) - heap;
    if (sample->heap.limit_mb == 0)
        return fmax(rest_of_peak, jvm_overhead_mb(heap));
    double most = with_margin(peak - sample->heap.least_resident_mb, fitting->margin);
    double least =
        with_margin(fmax(peak - sample->heap.most_resident_mb, JVM_RESIDENT_MB), fitting->margin);
    return fmin(most, fmax(least, rest_of_peak));
}

static struct demand demand_of(const struct fitting *fitting, const struct sample *sample,
                               bool unmet)
{
    double peak = fitting->sums_rss ? sample->rss_mb : sample->memory_mb;
    double heap = 0, outside = with_margin(peak, fitting->margin), reserved = sample->virtual_mb;
    if (known(fitting->settings->heap_mb)) {
        heap = heap_demand(fitting, sample, unmet);
        outside = outside_demand(fitting, sample, peak, heap);
        reserved -= sample->heap.limit_mb > 0 ? sample->heap.limit_mb : heap;
        if (sample->outcome != OUTCOME_COMPLETE || sample->virtual_mb == 0)
            reserved = fmax(reserved, JVM_RESERVED_MB / (1 + fitting->margin / 2));
    }
    if (unmet && sample->outcome == OUTCOME_OUT_OF_MEMORY) {
        double grown = fmax(GROWTH_AFTER_KILL * fmax(peak, sample->granted_mb) - heap, outside);
        reserved += grown - outside;
        outside = grown;
    }
    if (unmet && sample->outcome == OUTCOME_OUT_OF_VIRTUAL)
        reserved += outside;
    /* Most of a virtual size is reserved once, and hardly varies. */
    return (struct demand){{heap, outside, with_margin(reserved, fitting->margin / 2)}};
}

/* Marks each sample that ran out of memory, unless a later run got through as much input. */
static bool *find_unmet(struct sample_span window, int64_t *runs)
{
    bool *unmet = g_new0(bool, window.count);
    double proven_bytes = -1;
    for (size_t end = window.count, first; end > 0; end = first, ++*runs) {
        bool ran_out = false;
        double most_bytes = -1;
        for (first = end; first > 0 && samples_share_run(&window.samples[first - 1],
                                                         &window.samples[end - 1]);) {
            const struct sample *sample = &window.samples[--first];
            double bytes = MAX(sample->input_bytes, 0);
            ran_out |= sample_ran_out(sample);
            unmet[first] = sample_ran_out(sample) && proven_bytes < LIKE_INPUT * bytes;
            if (sample->outcome == OUTCOME_COMPLETE)
                most_bytes = fmax(most_bytes, bytes);
        }
        if (!ran_out)
            proven_bytes = fmax(proven_bytes, most_bytes);
    }
    return unmet;
}

static void fit_part(struct model *model, enum part part, struct sample_span window,
                     const struct demand *demands, double fixed_mb, double reach)
{
    g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof(struct point));
    for (size_t i = 0; i < window.count; i++) {
        struct point point = {window.samples[i].input_bytes, demands[i].mb[part]};
        if (window.samples[i].outcome == OUTCOME_COMPLETE)
            g_array_append_val(points, point);
    }
    model->measured[part] = envelope_fit(points, fixed_mb, reach);

    g_array_set_size(points, 0);
    for (size_t i = 0; i < window.count; i++) {
        struct point point = {window.samples[i].input_bytes, demands[i].mb[part]};
        if (window.samples[i].outcome != OUTCOME_COMPLETE &&
            point.mb > envelope_at(&model->measured[part], point.input_bytes))
            g_array_append_val(points, point);
    }
    model->bounds[part] = envelope_fit(points, fixed_mb, reach);
}

struct model model_fit(struct sample_span window, const struct task_settings *settings,
                       bool sums_rss)
{
    struct model model = {.most_bytes = UNKNOWN};
    g_autofree bool *unmet = find_unmet(window, &model.runs);
    for (size_t i = 0; i < window.count; i++) {
        const struct sample *sample = &window.samples[i];
        model.complete += sample->outcome == OUTCOME_COMPLETE;
        model.unmet += unmet[i];
        model.most_bytes = MAX(model.most_bytes, sample->input_bytes);
        model.children_mb = fmax(model.children_mb, sample->children_mb);
        model.resident_heap_mb = fmax(model.resident_heap_mb, sample->heap.most_resident_mb);
    }
    model.incomplete = window.count - model.complete;
    model.margin = 0.1 + 0.2 / MAX(1, model.complete);

    struct fitting fitting = {.settings = settings, .sums_rss = sums_rss, .margin = model.margin};
    find_witness(&fitting, window, model.complete);
    g_autofree struct demand *demands = g_new(struct demand, window.count);
    for (size_t i = 0; i < window.count; i++)
        demands[i] = demand_of(&fitting, &window.samples[i], unmet[i]);
    struct demand fixed = {0};
    if (known(settings->heap_mb))
        fixed =
            (struct demand){{least_heap_mb(settings), with_margin(JVM_RESIDENT_MB, model.margin),
                             with_margin(JVM_RESERVED_MB, model.margin / 2)}};
    double reach = known(settings->memory_mb) ? REACH : INFINITY;
    for (int part = 0; part < PART_COUNT; part++)
        fit_part(&model, part, window, demands, fixed.mb[part], reach);
    return model;
}

double model_mb(const struct model *model, enum part part, int64_t input_bytes)
{
    const struct envelope *bounds = &model->bounds[part];
    /* A bound says nothing against what smaller inputs were measured to need. */
    bool below_bounds =
        model->complete > 0 && known(input_bytes) && input_bytes < LIKE_INPUT * bounds->least_bytes;
    return fmax(envelope_at(&model->measured[part], input_bytes),
                below_bounds ? bounds->floor_mb : envelope_at(bounds, input_bytes));
}

bool model_speaks_for(const struct model *model, int64_t input_bytes)
{
    const struct envelope *measured = &model->measured[PART_OUTSIDE];
    return model->complete > 0 &&
           (!known(measured->most_bytes) || input_bytes <= measured->reach_bytes);
}
