#include "history/history.h"

#include "error.h"
#include "history/reader.h"

/* Hadoop 3.4 has 27 task counters. */
enum { MAX_COUNTER_NAMES = 64, MAX_NAME_BYTES = 255 };

struct filing {
    struct history *history;
    struct history_job *job; /* of the file's last event that named one */
    bool ended;
};

static void free_job(void *data)
{
    struct history_job *job = data;
    g_ptr_array_unref(job->counter_names);
    g_free(job);
}

static void free_attempt(void *data)
{
    struct history_attempt *attempt = data;
    g_free(attempt->counters);
    g_free(attempt);
}

struct history *history_new(void)
{
    struct history *history = g_new(struct history, 1);
    *history = (struct history){
        .jobs = g_ptr_array_new_with_free_func(free_job),
        .attempts = g_ptr_array_new_with_free_func(free_attempt),
        .jobs_by_id = g_hash_table_new(g_str_hash, g_str_equal),
        .attempts_by_id = g_hash_table_new(g_str_hash, g_str_equal),
        .texts = g_string_chunk_new(64 << 10),
    };
    return history;
}

void history_free(struct history *history)
{
    g_ptr_array_unref(history->jobs);
    g_ptr_array_unref(history->attempts);
    g_hash_table_unref(history->jobs_by_id);
    g_hash_table_unref(history->attempts_by_id);
    g_string_chunk_free(history->texts);
    g_free(history);
}

/* Ids and counter names are short and in printable ASCII, so they are safe to show. */
static bool copy_name(struct slice name, char copy[MAX_NAME_BYTES + 1], GError **error)
{
    size_t length = 0;
    for (; length < MIN(name.length, MAX_NAME_BYTES) && g_ascii_isgraph(name.start[length]);
         length++)
        copy[length] = name.start[length];
    copy[length] = '\0';
    return (length > 0 && length == name.length) ||
           fail(error, "an id or a counter's name is damaged, after '%s'", copy);
}

static struct history_job *job_named(struct history *history, const char *id)
{
    struct history_job *job = g_hash_table_lookup(history->jobs_by_id, id);
    if (job)
        return job;
    job = g_new0(struct history_job, 1);
    job->id = g_string_chunk_insert(history->texts, id);
    job->counter_names = g_ptr_array_new();
    g_hash_table_insert(history->jobs_by_id, (char *)job->id, job);
    g_ptr_array_add(history->jobs, job);
    return job;
}

static bool file_job_event(struct filing *filing, const struct history_event *event, GError **error)
{
    static const char *const endings[] = {"JOB_FINISHED", "JOB_FAILED", "JOB_KILLED", "JOB_ERROR",
                                          NULL};
    char id[MAX_NAME_BYTES + 1];
    if (!copy_name(event->texts[EVENT_JOB_ID], id, error))
        return false;
    struct history_job *job = filing->job = job_named(filing->history, id);
    struct slice name = event->texts[EVENT_JOB_NAME];
    if (name.length && !job->name) {
        g_autofree char *valid = g_utf8_make_valid(name.start, MIN(name.length, MAX_NAME_BYTES));
        job->name = g_string_chunk_insert(filing->history->texts, valid);
    }
    job->uber |= event->uberized;
    filing->ended |= g_strv_contains(endings, event->type);
    job->ended |= filing->ended;
    return true;
}

static struct history_attempt *attempt_named(struct filing *filing, const char *id)
{
    struct history *history = filing->history;
    struct history_attempt *attempt = g_hash_table_lookup(history->attempts_by_id, id);
    if (attempt)
        return attempt;
    attempt = g_new0(struct history_attempt, 1);
    attempt->job = filing->job;
    attempt->id = g_string_chunk_insert(history->texts, id);
    attempt->status = "RUNNING";
    g_hash_table_insert(history->attempts_by_id, (char *)attempt->id, attempt);
    g_ptr_array_add(history->attempts, attempt);
    return attempt;
}

/* Counters come in the same order each time, so the search starts at *index. */
static bool index_counter(struct history *history, GPtrArray *names, struct slice name,
                          unsigned *index, GError **error)
{
    for (unsigned tried = 0; tried < names->len; tried++, ++*index) {
        *index %= names->len;
        if (slice_is(name, names->pdata[*index]))
            return true;
    }
    char copy[MAX_NAME_BYTES + 1];
    if (names->len == MAX_COUNTER_NAMES)
        return fail(error, "it has more than %d kinds of task counter", MAX_COUNTER_NAMES);
    if (!copy_name(name, copy, error))
        return false;
    *index = names->len;
    g_ptr_array_add(names, g_string_chunk_insert_const(history->texts, copy));
    return true;
}

static bool keep_counters(struct history *history, struct history_attempt *attempt,
                          const GArray *counters, GError **error)
{
    int64_t values[MAX_COUNTER_NAMES];
    uint64_t present = 0;
    for (unsigned i = 0, index = 0; i < counters->len; i++, index++) {
        const struct event_counter *counter = &g_array_index(counters, struct event_counter, i);
        if (!index_counter(history, attempt->job->counter_names, counter->name, &index, error))
            return false;
        present |= UINT64_C(1) << index;
        values[index] = counter->value;
    }
    attempt->has_counter = present;
    attempt->counters = g_renew(int64_t, attempt->counters, __builtin_popcountll(present));
    for (int64_t *kept = attempt->counters; present; present &= present - 1)
        *kept++ = values[__builtin_ctzll(present)];
    return true;
}

static bool file_attempt_event(struct filing *filing, const struct history_event *event,
                               GError **error)
{
    char name[MAX_NAME_BYTES + 1];
    if (!filing->job)
        return fail(error, "an attempt comes before any job: the start of the history is missing");
    if (!copy_name(event->texts[EVENT_ATTEMPT_ID], name, error))
        return false;
    struct history_attempt *attempt = attempt_named(filing, name);
    if (event->texts[EVENT_CONTAINER_ID].length) {
        if (!copy_name(event->texts[EVENT_CONTAINER_ID], name, error))
            return false;
        attempt->container_id = g_string_chunk_insert(filing->history->texts, name);
    }
    if (g_str_has_suffix(event->type, "_FINISHED"))
        attempt->status = "SUCCEEDED";
    else if (g_str_has_suffix(event->type, "_FAILED"))
        attempt->status = "FAILED";
    else if (g_str_has_suffix(event->type, "_KILLED"))
        attempt->status = "KILLED";
    else
        return true;
    return keep_counters(filing->history, attempt, event->counters, error);
}

static bool file_event(const struct history_event *event, void *context, GError **error)
{
    if (strstr(event->type, "_ATTEMPT_"))
        return file_attempt_event(context, event, error);
    return !g_str_has_prefix(event->type, "JOB_") || file_job_event(context, event, error);
}

bool history_add(struct history *history, FILE *file, bool *cut_off, GError **error)
{
    struct filing filing = {.history = history};
    bool read = history_read_events(file, file_event, &filing, cut_off, error);
    *cut_off |= !filing.ended;
    return read;
}

int64_t attempt_counter_at(const struct history_attempt *attempt, unsigned name_index)
{
    uint64_t bit = UINT64_C(1) << name_index;
    return attempt->has_counter & bit
               ? attempt->counters[__builtin_popcountll(attempt->has_counter & (bit - 1))]
               : UNKNOWN;
}

int64_t attempt_counter(const struct history_attempt *attempt, const char *name)
{
    unsigned index;
    return g_ptr_array_find_with_equal_func(attempt->job->counter_names, name, g_str_equal, &index)
               ? attempt_counter_at(attempt, index)
               : UNKNOWN;
}
