#include "identity/identity.h"

#include "pattern.h"

#include <string.h>

/* Hadoop pads each number to a least width, and lets it grow to the size of its type. Group 1 is
 * the part that names the application. */
#define APPLICATION "([0-9]{1,19}_[0-9]{4,10})"
#define CONTAINER_ID "\\Acontainer_(?:e[0-9]{2,8}_)?" APPLICATION "_[0-9]{2,10}_[0-9]{6,13}\\z"
#define ATTEMPT_ID(type) "\\Aattempt_" APPLICATION "_" type "_[0-9]{6,10}_[0-9]{1,10}\\z"

struct framework {
    const char *marker; /* a whole argument, usually the main class */
    const char *kind;
    const char *attempt_grammar; /* if set, the row holds only with such an id... */
    unsigned attempt_position;   /* ...this many arguments after the marker */
    bool has_job_id;
};

static const struct framework frameworks[] = {
    {"org.apache.hadoop.mapred.YarnChild", "map", ATTEMPT_ID("m"), 3, .has_job_id = true},
    {"org.apache.hadoop.mapred.YarnChild", "reduce", ATTEMPT_ID("r"), 3, .has_job_id = true},
    {"org.apache.hadoop.mapreduce.v2.app.MRAppMaster", "app-master", .has_job_id = true},
    {"org.apache.spark.executor.YarnCoarseGrainedExecutorBackend", .kind = "spark-executor"},
    {"org.apache.spark.executor.CoarseGrainedExecutorBackend", .kind = "spark-executor"},
    {"org.apache.spark.deploy.yarn.ApplicationMaster", .kind = "spark-driver"},
    {"org.apache.spark.deploy.yarn.ExecutorLauncher", .kind = "app-master"},
    /* A user's jars or arguments can push Spark's main class out of the tail that we see. */
    {"--user-class-path", .kind = "spark-executor"},
    {"--dist-cache-conf", .kind = "spark-driver"},
    {"org.apache.tez.runtime.task.TezChild", .kind = "tez-container"},
    {"org.apache.tez.dag.app.DAGAppMaster", .kind = "app-master"},
};

/* The application's numbers within a well-formed id, or NULL. */
static char *application_of(const char *grammar, const char *id)
{
    const GRegex *regex = pattern_of(grammar, G_REGEX_RAW);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, id, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

static void set_id(char **member, const char *prefix, const char *application)
{
    g_free(*member);
    *member = g_strconcat(prefix, application, NULL);
}

/* Returns the application's numbers if `id` is a container's. */
static char *name_container(const char *id, struct record *record)
{
    char *application = application_of(CONTAINER_ID, id);
    if (application) {
        record_set_text(&record->id, id);
        record_set_text(&record->kind, "container");
        record_set_text(&record->container_id, id);
        set_id(&record->application_id, "application_", application);
    }
    return application;
}

static bool name_task_as(const struct framework *framework, char **from_marker,
                         const char *application, struct record *record)
{
    if (!g_str_equal(*from_marker, framework->marker))
        return false;
    if (framework->attempt_grammar) {
        if (g_strv_length(from_marker) <= framework->attempt_position)
            return false;
        const char *attempt = from_marker[framework->attempt_position];
        g_autofree char *claimed = application_of(framework->attempt_grammar, attempt);
        if (g_strcmp0(claimed, application) != 0)
            return false;
        record_set_text(&record->id, attempt);
        record_set_text(&record->attempt_id, attempt);
    }
    if (framework->has_job_id)
        set_id(&record->job_id, "job_", application);
    record_set_text(&record->kind, framework->kind);
    return true;
}

/* The earliest marker wins, since what follows a main class is the program's own. */
static void name_task(char **arguments, const char *application, struct record *record)
{
    for (; arguments && *arguments; arguments++)
        for (size_t i = 0; i < G_N_ELEMENTS(frameworks); i++)
            if (name_task_as(&frameworks[i], arguments, application, record))
                return;
}

void identity_fill(const struct launch *launch, struct record *record)
{
    /* A tree that has its framework's name keeps it. */
    if (record->container_id && g_strcmp0(record->kind, "container") != 0)
        return;

    const char *equals = launch->variable ? strchr(launch->variable, '=') : NULL;
    const char *value = equals ? equals + 1 : NULL;
    g_autofree char *application = NULL;
    if (launch->script) {
        g_autofree char *folder = g_path_get_dirname(launch->script);
        g_autofree char *folder_name = g_path_get_basename(folder);
        application = name_container(folder_name, record);
    }
    if (!application && value && g_str_has_prefix(launch->variable, YARN_VARIABLE_PREFIX))
        application = name_container(value, record);

    if (application) {
        name_task(launch->arguments, application, record);
    } else if (!record->container_id) {
        record_set_text(&record->id, value && *value ? value : launch->command);
        record_set_text(&record->kind, "command");
    }
}
