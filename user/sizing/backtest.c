#include "sizing/backtest.h"

#include "sizing/advice.h"
#include "sizing/recurring_jobs.h"

#include <math.h>

#define USUAL_MARGIN 1.15
#define MB_NS_PER_GB_HOUR (1024 * 3600e9)

struct tally {
    int64_t attempts, kills;
    double slack_mb, slack_mb_ns, reserved_mb_ns;
};

struct replay {
    const struct conf *conf;
    struct limits limits;
    struct tally tallies[POLICY_COUNT];
};

static double peak_mb(const struct replay *replay, const struct sample *sample)
{
    return replay->limits.sums_rss ? sample->rss_mb : sample->memory_mb;
}

/* `heap_mb` is UNKNOWN for a policy that leaves the heap as it was. */
static void judge(struct replay *replay, enum policy policy, const struct sample *sample,
                  int64_t request_mb, int64_t heap_mb)
{
    if (!known(request_mb))
        return;
    double size = limits_grant(&replay->limits, request_mb), used = peak_mb(replay, sample);
    bool killed = sample_ran_out(sample) && size <= sample->granted_mb;
    if (known(heap_mb) && sample->heap.limit_mb > 0) {
        /* A smaller heap holds less garbage, but must hold what is live. */
        used = fmin(used, used - sample->heap.least_resident_mb + heap_mb);
        killed |= heap_mb < sample->heap.live_mb;
        if (sample->outcome == OUTCOME_OUT_OF_HEAP)
            killed = heap_mb <= sample->heap.limit_mb;
    }
    struct tally *tally = &replay->tallies[policy];
    tally->attempts++;
    if (killed || used > size) {
        tally->kills++;
        return;
    }
    tally->slack_mb += size - used;
    tally->slack_mb_ns += (size - used) * sample->wall_ns;
    tally->reserved_mb_ns += size * sample->wall_ns;
}

static int compare_sizes(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double *sorted_peaks(const struct replay *replay, struct sample_span span)
{
    double *peaks = g_new(double, span.count);
    for (size_t i = 0; i < span.count; i++)
        peaks[i] = peak_mb(replay, &span.samples[i]);
    qsort(peaks, span.count, sizeof *peaks, compare_sizes);
    return peaks;
}

static bool replay_run(struct replay *replay, struct sample_span past, struct sample_span run,
                       GError **error)
{
    g_autoptr(Advisor) advisor =
        advisor_for_span(replay->conf, run.samples->kind, past, &replay->limits, error);
    if (!advisor)
        return false;
    advisor->limits.virtual_ratio = 0; /* as for the other policies */
    struct sample_span window = model_window(past);
    g_autofree double *peaks = sorted_peaks(replay, window);
    int64_t highest = ceil(USUAL_MARGIN * peaks[window.count - 1]);
    int64_t p90 = ceil(USUAL_MARGIN * peaks[(window.count * 9 + 9) / 10 - 1]);
    int64_t largest = UNKNOWN;
    for (size_t i = 0; i < run.count; i++)
        largest = MAX(largest, run.samples[i].input_bytes);
    struct advice whole = advisor_advise(advisor, largest);

    for (const struct sample *sample = run.samples; sample < run.samples + run.count; sample++) {
        if (sample->outcome == OUTCOME_CUT_SHORT || sample->outcome == OUTCOME_OUT_OF_VIRTUAL)
            continue;
        struct advice own =
            known(sample->input_bytes) ? advisor_advise(advisor, sample->input_bytes) : whole;
        judge(replay, POLICY_CONFIGURED, sample, sample->configured_mb, UNKNOWN);
        judge(replay, POLICY_RULE, sample, sample->rule_mb, UNKNOWN);
        judge(replay, POLICY_HIGHEST, sample, highest, UNKNOWN);
        judge(replay, POLICY_P90, sample, p90, UNKNOWN);
        judge(replay, POLICY_OURS_PER_JOB, sample, whole.request_mb, whole.heap_mb);
        judge(replay, POLICY_OURS_PER_SPLIT, sample, own.request_mb, own.heap_mb);
    }
    return true;
}

/* The run that starts at `first`. */
static struct sample_span run_at(const GArray *samples, size_t first, int64_t *end_time)
{
    struct sample_span run = {&g_array_index(samples, struct sample, first), 0};
    *end_time = 0;
    for (; first + run.count < samples->len &&
           samples_share_run(run.samples, run.samples + run.count);
         run.count++)
        *end_time = MAX(*end_time, run.samples[run.count].end_time);
    return run;
}

static bool replay_kind(struct replay *replay, const GArray *samples, GError **error)
{
    struct sample_span past = {(const struct sample *)samples->data, 0};
    for (size_t first = 0; first < samples->len;) {
        int64_t end_time;
        struct sample_span run = run_at(samples, first, &end_time);
        while (past.count < first) {
            struct sample_span earlier = run_at(samples, past.count, &end_time);
            if (end_time > run.samples->start_time)
                break;
            past.count += earlier.count;
        }
        if (past.count > 0 && !replay_run(replay, past, run, error))
            return false;
        first += run.count;
    }
    return true;
}

static struct score score_of(const char *policy, const struct tally *tally)
{
    int64_t survivors = tally->attempts - tally->kills;
    struct score score = {policy, tally->attempts, tally->kills, NAN, NAN, NAN, NAN};
    if (survivors == 0)
        return score;
    score.mean_slack_mb = tally->slack_mb / survivors;
    score.slack_share =
        tally->reserved_mb_ns > 0 ? tally->slack_mb_ns / tally->reserved_mb_ns : NAN;
    score.slack_gb_hours = tally->slack_mb_ns / MB_NS_PER_GB_HOUR;
    score.reserved_gb_hours = tally->reserved_mb_ns / MB_NS_PER_GB_HOUR;
    return score;
}

bool backtest(const struct conf *conf, GTree *jobs, struct score scores[POLICY_COUNT],
              GError **error)
{
    static const char *const names[POLICY_COUNT] = {
        "configured", "rule", "highest+15%", "p90+15%", "taskmeter-per-job", "taskmeter-per-split"};
    struct replay replay = {.conf = conf};
    if (!limits_read(conf, &replay.limits, error))
        return false;
    limits_drop_defaults(&replay.limits, conf);
    for (GTreeNode *node = g_tree_node_first(jobs); node; node = g_tree_node_next(node)) {
        const struct recurring_job *job = g_tree_node_value(node);
        g_autofree const char **kinds = samples_kinds(job->samples);
        for (const char **kind = kinds; *kind; kind++) {
            g_autoptr(GArray) samples = samples_of_kind(job->samples, *kind);
            if (!replay_kind(&replay, samples, error))
                return false;
        }
    }
    for (int policy = 0; policy < POLICY_COUNT; policy++)
        scores[policy] = score_of(names[policy], &replay.tallies[policy]);
    return true;
}
