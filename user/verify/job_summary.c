#include "verify/job_summary.h"

#include "error.h"
#include "verify/attempt_rows.h"

#include <inttypes.h>
#include <math.h>

struct counter_totals {
    int64_t verdicts[VERDICT_KINDS];
    int64_t compared; /* attempts that are in the sums */
    double reported, measured, differing, causes[CAUSES];
};

struct job_summary {
    char *title;
    bool uber, ended;
    int64_t attempts, compared, joined, partial, unmarked, crowded;
    struct counter_totals counters[AUDITED_COUNTERS];
};

struct job_summary *job_summary_new(const struct history_job *job)
{
    struct job_summary *summary = g_new0(struct job_summary, 1);
    g_autofree char *name = printable(job->name ?: "");
    summary->title = g_strdup_printf(*name ? "%s (%s)" : "%s%s", job->id, name);
    summary->uber = job->uber;
    summary->ended = job->ended;
    return summary;
}

void job_summary_free(void *summary)
{
    g_free(((struct job_summary *)summary)->title);
    g_free(summary);
}

static void add_verdict(struct counter_totals *totals, const struct verdict *verdict)
{
    totals->verdicts[verdict->kind]++;
    if (!known(verdict->unexplained))
        return;
    totals->compared++;
    totals->reported += (double)verdict->reported;
    totals->measured += (double)verdict->measured;
    if (verdict->kind == VERDICT_DIFFER)
        totals->differing += fabs((double)verdict->unexplained);
    for (int cause = 0; cause < CAUSES; cause++)
        totals->causes[cause] += fabs((double)verdict->causes[cause]);
}

void job_summary_add(struct job_summary *summary, const struct record *record,
                     const struct verdicts *verdicts)
{
    summary->attempts++;
    if (!record)
        return;
    summary->joined++;
    summary->partial += record->partial == true;
    summary->unmarked += verdicts->of[QUANTITY_CPU].kind == VERDICT_DIFFER && !summary->uber &&
                         !(known(record->baseline_cpu_ns) && known(record->last_update_cpu_ns));
    summary->crowded += has_excess_gc_threads(record);
    for (const struct verdict *each = verdicts->of; each < verdicts->of + verdicts->count; each++) {
        add_verdict(&summary->counters[each->counter - audited_counters], each);
        summary->compared += known(each->unexplained) || each->kind == VERDICT_DIFFER;
    }
}

bool job_summary_differs(const struct job_summary *summary)
{
    for (int i = 0; i < AUDITED_COUNTERS; i++)
        if (summary->counters[i].verdicts[VERDICT_DIFFER])
            return true;
    return false;
}

static char *verdict_counts(const struct counter_totals *totals)
{
    GString *text = g_string_new(NULL);
    for (int kind = 0; kind < VERDICT_KINDS; kind++)
        if (totals->verdicts[kind])
            g_string_append_printf(text, "%s%" PRId64 " %s", text->len ? ", " : "",
                                   totals->verdicts[kind], verdict_names[kind]);
    return g_string_free(text, FALSE);
}

/* The largest cause, and the next if it is at least a fifth as large. */
static char *main_causes(const struct counter_totals *totals)
{
    const double *sizes = totals->causes;
    int first = 0, second = -1;
    for (int cause = 1; cause < CAUSES; cause++)
        if (sizes[cause] > sizes[first])
            first = cause;
    for (int cause = 0; cause < CAUSES; cause++)
        if (cause != first && sizes[cause] >= (second < 0 ? sizes[first] / 5 : sizes[second]))
            second = cause;
    if (totals->differing > sizes[first])
        return g_strdup("unknown");
    return sizes[first] == 0
               ? NULL
               : g_strjoin(", ", cause_names[first], second < 0 ? NULL : cause_names[second], NULL);
}

static char *mean_text(enum field_type type, double sum, int64_t count)
{
    return count ? output_human(type, llround(sum / (double)count)) : NULL;
}

static void print_counters(const struct job_summary *summary, FILE *to)
{
    struct row {
        const char *counter, *reported, *measured, *error, *verdicts, *causes;
    };
    static const struct field fields[] = {
        FIELD(struct row, counter, TEXT, "MEAN OF"),
        FIELD(struct row, reported, TEXT, "HADOOP"),
        FIELD(struct row, measured, TEXT, "MEASURED"),
        FIELD(struct row, error, TEXT, "OFF BY"),
        FIELD(struct row, verdicts, TEXT, "ATTEMPTS"),
        FIELD(struct row, causes, TEXT, "MAIN CAUSE"),
    };
    g_autoptr(Output) output = output_open(to, FORMAT_TABLE, fields, G_N_ELEMENTS(fields));
    for (int i = 0; i < AUDITED_COUNTERS; i++) {
        const struct counter_totals *totals = &summary->counters[i];
        enum field_type type = counter_type(&audited_counters[i]);
        g_autofree char *reported = mean_text(type, totals->reported, totals->compared);
        g_autofree char *measured = mean_text(type, totals->measured, totals->compared);
        g_autofree char *error =
            totals->compared ? counter_error_text(totals->reported, totals->measured) : NULL;
        g_autofree char *verdicts = verdict_counts(totals), *causes = main_causes(totals);
        struct row row = {audited_counters[i].name, reported, measured, error, verdicts, causes};
        if (*verdicts)
            (totals->verdicts[VERDICT_DIFFER] ? output_alarming_row : output_row)(output, &row);
    }
}

static void print_note(FILE *to, int64_t attempts, const char *note)
{
    if (attempts)
        fprintf(to, "%" PRId64 " %s %s\n", attempts, attempts == 1 ? "attempt" : "attempts", note);
}

void job_summary_print(const struct job_summary *summary, FILE *to)
{
    fprintf(to, "\n%s: %" PRId64 " of %" PRId64 " attempts have a record; %s\n", summary->title,
            summary->joined, summary->attempts,
            !summary->compared             ? "nothing was checked"
            : job_summary_differs(summary) ? "some counters DIFFER"
                                           : "no gap is unexplained");
    if (summary->joined)
        print_counters(summary, to);
    if (!summary->ended)
        fputs("The history is cut off or damaged: only what came before that is counted.\n", to);
    if (summary->uber && summary->joined)
        fputs("An uber job: each attempt is set against the whole application master.\n", to);
    print_note(to, summary->partial, "had only a partial record, and went unchecked.");
    print_note(to, summary->unmarked,
               "left no evidence of when Hadoop counted. The agent needs the task log, at INFO.");
    print_note(to, summary->crowded, "had more GC threads than vcores. Set -XX:ParallelGCThreads.");
}
