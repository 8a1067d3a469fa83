/* The ways to group records, and the fields of their totals. */
#include "error.h"
#include "report/columns.h"
#include "report/totals.h"

#define TOTAL(member, type, heading) FIELD(struct total, member, type, heading)
static const struct field fields[] = {
    TOTAL(job, TEXT, "JOB"),
    TOTAL(job_id, TEXT, "JOB ID"),
    TOTAL(application_id, TEXT, "APPLICATION"),
    TOTAL(job_key, TEXT, "JOB KEY"),
    TOTAL(job_name, TEXT, "NAME"),
    TOTAL(user, TEXT, "USER"),
    TOTAL(queue, TEXT, "QUEUE"),
    TOTAL(tasks, COUNT, "TASKS"),
    TOTAL(cpu_hours, REAL, "CPU-H"),
    TOTAL(peak_memory_bytes, BYTES, "TOP PEAK"),
    TOTAL(reserved_gb_hours, REAL, "RESERVED GB-H"),
    TOTAL(wasted_gb_hours, REAL, "WASTED GB-H"),
    TOTAL(wasted_percent, REAL, "WASTED %"),
    TOTAL(over_grant, COUNT, "OVER GRANT"),
    TOTAL(estimated_grants, COUNT, "ESTIMATED"),
    TOTAL(unknown_waste, COUNT, "UNKNOWN"),
    TOTAL(partial, COUNT, "PARTIAL"),
};
#define FIGURES                                                                           \
    "tasks,cpu_hours,peak_memory_bytes,reserved_gb_hours,wasted_gb_hours,wasted_percent," \
    "over_grant,estimated_grants,unknown_waste,partial"

/* Each user's key is a job of its own. A user's name holds no line break. */
static const char *users_group(const char *user, const char *key, GString *room)
{
    g_string_assign(room, user ?: "");
    g_string_append_c(room, '\n');
    return g_string_append(room, key ?: "")->str;
}

static void label_job(const struct record *record, struct total *total, GString *room)
{
    /* Only the application is known for every container of a job. */
    total->group = record->application_id ?: record->job_id ?: users_group(record->user, record->job_key, room);
    total->job_id = record->job_id;
    total->application_id = record->application_id;
    total->job_key = record->job_key;
    total->job_name = record->job_name;
    total->user = record->user;
    total->queue = record->queue;
}

static void label_key(const struct record *record, struct total *total, GString *room)
{
    total->group = users_group(record->user, record->job_key, room);
    total->job_key = record->job_key;
    total->user = record->user;
}

static void label_user(const struct record *record, struct total *total, GString *room)
{
    total->user = record->user;
    total->group = record->user ?: users_group(NULL, NULL, room);
}

static void label_queue(const struct record *record, struct total *total, GString *room)
{
    total->queue = record->queue;
    total->group = record->queue ?: users_group(NULL, NULL, room);
}

#define READS(...) ((const char *const[]){__VA_ARGS__, WASTE_FIELDS, "cpu_ns", "partial", NULL})
static const struct grouping groupings[] = {
    {"job", "job,job_name,user", "job,job_id,application_id,job_key,job_name,user,queue",
     READS("job_id", "application_id", "job_key", "job_name", "user", "queue"), label_job},
    {"key", "job_key,user", "job_key,user", READS("job_key", "user"), label_key},
    {"user", "user", "user", READS("user"), label_user},
    {"queue", "queue", "queue", READS("queue"), label_queue},
};

const struct grouping *grouping_find(const char *name, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(groupings); i++)
        if (g_str_equal(groupings[i].name, name))
            return &groupings[i];
    fail(error, "cannot add up by '%s'. Choose job, key, user or queue.", name);
    return NULL;
}

GArray *total_fields(const struct grouping *grouping, bool for_table)
{
    g_autofree char *names =
        g_strconcat(for_table ? grouping->table_labels : grouping->labels, "," FIGURES, NULL);
    return columns_choose(fields, G_N_ELEMENTS(fields), names, NULL);
}
