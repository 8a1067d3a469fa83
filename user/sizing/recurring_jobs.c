#include "sizing/recurring_jobs.h"

#include "sizing/advice.h"

static int compare_jobs(const void *left, const void *right, G_GNUC_UNUSED void *context)
{
    const struct recurring_job *a = left, *b = right;
    return g_strcmp0(a->key, b->key) ?: g_strcmp0(a->user, b->user) ?: (a->uid > b->uid) - (a->uid < b->uid);
}

static void free_job(void *data)
{
    struct recurring_job *job = data;
    g_free(job->key);
    g_free(job->user);
    g_array_unref(job->samples);
    g_free(job);
}

GTree *recurring_jobs_new(void)
{
    return g_tree_new_full(compare_jobs, NULL, free_job, NULL);
}

static char *key_of(const struct record *record)
{
    return record->job_key ?: record->job_id ?: record->application_id;
}

struct recurring_job *recurring_jobs_find(GTree *jobs, const struct record *record)
{
    return g_tree_lookup(jobs,
                         &(struct recurring_job){key_of(record), record->user, record->uid, NULL});
}

void recurring_jobs_add(const struct record *record, void *jobs)
{
    if (!key_of(record))
        return;
    struct recurring_job *job = recurring_jobs_find(jobs, record);
    if (!job) {
        job = g_new(struct recurring_job, 1);
        *job = (struct recurring_job){g_strdup(key_of(record)), g_strdup(record->user), record->uid,
                                      samples_new()};
        g_tree_insert(jobs, job, job);
    }
    samples_add(job->samples, record);
}

static int compare_kinds(const void *left, const void *right)
{
    const char *a = *(const char *const *)left, *b = *(const char *const *)right;
    return (int)task_kind_of(a) - (int)task_kind_of(b) ?: strcmp(a, b);
}

const char **samples_kinds(const GArray *samples)
{
    GPtrArray *kinds = g_ptr_array_new();
    for (size_t i = 0; i < samples->len; i++) {
        const char *kind = g_array_index(samples, struct sample, i).kind;
        if (advice_applies_to(kind) && !g_ptr_array_find(kinds, kind, NULL))
            g_ptr_array_add(kinds, (void *)kind);
    }
    g_ptr_array_sort(kinds, compare_kinds);
    g_ptr_array_add(kinds, NULL);
    return (const char **)g_ptr_array_free(kinds, FALSE);
}
