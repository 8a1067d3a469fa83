#include "hadoop/job_facts.h"

#include "error.h"
#include "sizing/cluster_limits.h"
#include "sizing/job_key.h"
#include "sizing/task_settings.h"

#include <string.h>

enum { MAX_JOBS = 128, MAX_TEXT_BYTES = 512, MAX_PROPERTIES_BYTES = 1 << 20 };

struct job_facts {
    char *queue, *name, *key, *process_tree_class;
    struct task_settings tasks[TASK_OTHER];
    int64_t grants_mb[TASK_OTHER];
    struct rule rule;
};

static void free_facts(void *pointer)
{
    struct job_facts *facts = pointer;
    g_free(facts->queue);
    g_free(facts->name);
    g_free(facts->key);
    g_free(facts->process_tree_class);
    g_free(facts);
}

/* Takes `text`. Hive and Pig put whole queries in a job's name. */
static char *shortened(char *text)
{
    g_autofree char *whole = text;
    return whole && *whole ? g_strndup(whole, MAX_TEXT_BYTES) : NULL;
}

static char *text_of(const struct conf *conf, const char *key, const char *otherwise)
{
    char *text = g_strdup(otherwise);
    conf_text(conf, key, &text, NULL);
    return shortened(text);
}

/* A setting that Hadoop itself would refuse leaves only its own fields unknown. */
static struct job_facts *facts_of(const struct conf *conf)
{
    struct job_facts *facts = g_new0(struct job_facts, 1);
    facts->queue = text_of(conf, "mapreduce.job.queuename", "default");
    facts->name = text_of(conf, "mapreduce.job.name", NULL);
    facts->key = shortened(job_key_read(conf));
    facts->process_tree_class = text_of(conf, "mapreduce.job.process-tree.class", NULL);
    struct limits limits;
    bool has_limits = limits_read(conf, &limits, NULL);
    for (enum task_kind kind = 0; kind < TASK_OTHER; kind++) {
        if (!task_settings_read(conf, kind, &facts->tasks[kind], NULL))
            task_settings_read(conf, TASK_OTHER, &facts->tasks[kind], NULL);
        facts->grants_mb[kind] =
            has_limits ? limits_grant(&limits, facts->tasks[kind].memory_mb) : UNKNOWN;
    }
    if (!rule_read(conf, &facts->rule, NULL))
        facts->rule = (struct rule){0};
    return facts;
}

static struct job_facts *read_mapreduce(const struct place *place, const struct record *record,
                                        GError **error)
{
    g_auto(Descriptor) fd = place_open_localized(place, "job.xml", NULL, record);
    if (fd < 0) {
        fail(error, "job.xml is gone, or is not a plain file of the task's");
        return NULL;
    }
    g_autoptr(Conf) conf = conf_new();
    return conf_load_untrusted(conf, fd, "job.xml", error) ? facts_of(conf) : NULL;
}

/* As java.util.Properties writes them: KEY=VALUE on one line, with backslash escapes. */
static char *property_of(const char *properties, const char *key)
{
    g_autofree char *introduction = g_strconcat("\n", key, "=", NULL);
    const char *start = strstr(properties, introduction);
    if (!start)
        return NULL;
    start += strlen(introduction);
    /* The blank keeps a backslash from ending the text, which GLib would warn of. */
    g_autofree char *escaped = g_strdup_printf("%.*s ", (int)strcspn(start, "\n"), start);
    return shortened(g_strchomp(g_strcompress(escaped)));
}

static struct job_facts *read_spark(const struct place *place, const struct record *record,
                                    GError **error)
{
    g_auto(Descriptor) fd =
        place_open_localized(place, "__spark_conf__", "__spark_conf__.properties", record);
    g_autofree char *properties = g_malloc(MAX_PROPERTIES_BYTES + 1);
    ssize_t size = read(fd, properties, MAX_PROPERTIES_BYTES);
    if (size <= 0 || size == MAX_PROPERTIES_BYTES) {
        fail(error, "__spark_conf__.properties is gone, or is not a plain file under 1 MiB");
        return NULL;
    }
    properties[size] = '\0';
    struct job_facts *facts = g_new0(struct job_facts, 1);
    facts->queue = property_of(properties, "spark.yarn.queue") ?: g_strdup("default");
    facts->name = property_of(properties, "spark.app.name");
    facts->key =
        property_of(properties, "spark.taskmeter.job-key") ?: job_key_from_name(facts->name);
    return facts;
}

bool job_facts_exist(const struct record *record)
{
    return record->job_id || (record->kind && g_str_has_prefix(record->kind, "spark-"));
}

static const struct job_facts *find_facts(const struct place *place, const struct record *record,
                                          GError **error)
{
    static GHashTable *jobs;
    if (!jobs)
        jobs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_facts);

    /* A forged job id must not reach the real job's entry. */
    const char *whose = place->user_believed ? place->claimed_user : place->work_folder;
    g_autofree char *key = g_strdup_printf("%u %s %s", place->owner.uid,
                                           record->job_id ?: record->application_id, whose ?: "");
    struct job_facts *facts = g_hash_table_lookup(jobs, key);
    if (facts)
        return facts;
    facts = (record->job_id ? read_mapreduce : read_spark)(place, record, error);
    if (!facts)
        return NULL;
    if (g_hash_table_size(jobs) >= MAX_JOBS)
        g_hash_table_remove_all(jobs);
    g_hash_table_insert(jobs, g_steal_pointer(&key), facts);
    return facts;
}

bool job_facts_fill(const struct place *place, struct record *record, struct rule *rule,
                    GError **error)
{
    const struct job_facts *facts = find_facts(place, record, error);
    if (!facts)
        return false;
    record_set_text(&record->queue, facts->queue);
    record_set_text(&record->job_name, facts->name);
    record_set_text(&record->job_key, facts->key);
    record_set_text(&record->process_tree_class, facts->process_tree_class);
    *rule = facts->rule;
    enum task_kind kind = task_kind_of(record->kind);
    if (kind != TASK_OTHER) {
        record->configured_mb = facts->tasks[kind].memory_mb;
        record->estimated_grant_mb = facts->grants_mb[kind];
        record->sort_mb = facts->tasks[kind].sort_mb;
        record->vcores = facts->tasks[kind].vcores;
    }
    return true;
}
