#include "sizing/job_lookup.h"

#include "error.h"
#include "store/store.h"

#include <inttypes.h>

enum { MAX_OWNERS_NAMED = 8 };

struct search {
    const struct job_query *query;
    GTree *jobs;
    bool matched_by_id;
};

static bool uid_allowed(const GArray *uids, int64_t uid)
{
    for (size_t i = 0; i < uids->len; i++)
        if (g_array_index(uids, int64_t, i) == uid)
            return true;
    return uids->len == 0;
}

static void add_match(const struct record *record, void *context)
{
    struct search *search = context;
    const char *job = search->query->job;
    if (!uid_allowed(search->query->uids, record->uid))
        return;
    search->matched_by_id |= job && record->job_key && !g_str_equal(record->job_key, job);
    recurring_jobs_add(record, search->jobs);
}

static void add_if_known(const struct record *record, void *jobs)
{
    if (record->job_key && recurring_jobs_find(jobs, record))
        recurring_jobs_add(record, jobs);
}

/* One run's id stands for all the runs that share its key and its owner. */
static bool add_other_runs(const struct job_query *query, GTree *jobs, GError **error)
{
    for (GTreeNode *node = g_tree_node_first(jobs); node; node = g_tree_node_next(node)) {
        struct recurring_job *job = g_tree_node_value(node);
        if (!g_str_equal(job->key, query->job))
            g_array_set_size(job->samples, 0);
    }
    const char *last_key = NULL;
    for (GTreeNode *node = g_tree_node_first(jobs); node; node = g_tree_node_next(node)) {
        const char *key = ((struct recurring_job *)g_tree_node_value(node))->key;
        if (g_strcmp0(key, last_key) != 0 && !g_str_equal(key, query->job) &&
            !store_read(query->stores, &(struct store_filter){.job = key}, add_if_known, jobs,
                        error))
            return false;
        last_key = key;
    }
    return true;
}

GTree *job_lookup_all(const struct job_query *query, GError **error)
{
    g_autoptr(GTree) jobs = recurring_jobs_new();
    struct search search = {.query = query, .jobs = jobs};
    struct store_filter filter = {.job = query->job, .user = query->user};
    if (!store_read(query->stores, &filter, add_match, &search, error) ||
        (search.matched_by_id && !add_other_runs(query, jobs, error)))
        return NULL;
    return g_steal_pointer(&jobs);
}

static void refuse_owners(const struct job_query *query, GTree *jobs, bool users_differ,
                          GError **error)
{
    g_autoptr(GString) owners = g_string_new(NULL);
    GTreeNode *node = g_tree_node_first(jobs);
    for (int i = 0; node && i < MAX_OWNERS_NAMED; node = g_tree_node_next(node), i++) {
        const struct recurring_job *job = g_tree_node_value(node);
        g_string_append_printf(owners, "%s%s", i ? ", " : "", job->user ?: "no user");
        if (known(job->uid))
            g_string_append_printf(owners, " (uid %" PRId64 ")", job->uid);
    }
    fail(error, "'%s' has runs of several owners: %s%s. %s", query->job, owners->str,
         node ? " and more" : "",
         users_differ ? "Choose one with --user."
                      : "Choose with --uid, repeated if one account has several.");
}

GArray *job_lookup(const struct job_query *query, GError **error)
{
    g_autoptr(GTree) jobs = job_lookup_all(query, error);
    if (!jobs)
        return NULL;
    g_autoptr(GArray) samples = samples_new();
    const struct recurring_job *first = NULL;
    bool users_differ = false, uids_differ = false;
    for (GTreeNode *node = g_tree_node_first(jobs); node; node = g_tree_node_next(node)) {
        const struct recurring_job *job = g_tree_node_value(node);
        first = first ?: job;
        users_differ |= g_strcmp0(job->user, first->user) != 0;
        uids_differ |= job->uid != first->uid && query->uids->len == 0;
        g_array_append_vals(samples, job->samples->data, job->samples->len);
    }
    if (!users_differ && !uids_differ)
        return g_steal_pointer(&samples);
    refuse_owners(query, jobs, users_differ, error);
    return NULL;
}
