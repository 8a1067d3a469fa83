/* The memory that one kind of task should ask for: from its measured runs, or else by the rule.
 *
 *     GArray *samples = samples_new();              then samples_add() for each record of a job
 *     struct advisor *advisor = advisor_new(conf, "map", samples, error);
 *     struct advice advice = advisor_advise(advisor, input_bytes);
 *
 * The samples must be those of one user, uid and job key: recurring_jobs.h sorts records so. */
#pragma once

#include "sizing/cluster_limits.h"
#include "sizing/model.h"
#include "sizing/rule.h"

struct advice {
    int64_t input_bytes;
    int64_t rule_mb;    /* UNKNOWN but for a map with a known input */
    int64_t request_mb; /* with heap_mb, which is UNKNOWN where we do not set the heap */
    int64_t heap_mb;
    int64_t granted_mb;
    int64_t physical_mb; /* what resident memory alone calls for */
    int64_t wanted_mb;   /* with the virtual limit too, before the scheduler's maximum */
};

struct advisor {
    const struct conf *conf;
    const char *kind_name;
    enum task_kind kind;
    struct task_settings settings; /* from the configuration, or else from the samples */
    struct rule rule;
    struct limits limits;
    bool measured; /* else the model is empty */
    struct model model;
};

/* `conf` may be empty, and must outlive the advisor. `samples` may be NULL, and may hold other
 * kinds too. An application master is not sized: see advice_applies_to(). */
struct advisor *advisor_new(const struct conf *conf, const char *kind, const GArray *samples,
                            GError **error);
void advisor_free(struct advisor *advisor);

/* The same for samples already sorted by samples_of_kind(), with other limits than `conf` gives. */
struct advisor *advisor_for_span(const struct conf *conf, const char *kind, struct sample_span all,
                                 const struct limits *limits, GError **error);

bool advice_applies_to(const char *kind);

/* The input is a map's split, a command's --input-bytes, or for a reducer the sum of its job's
 * splits. UNKNOWN stands for the largest measured. A larger input never gets a smaller request. */
struct advice advisor_advise(const struct advisor *advisor, int64_t input_bytes);

/* Sentences on where the figures come from, and what stands in the way. The caller frees it. */
char *advice_reason(const struct advisor *advisor, const struct advice *advice);

/* The final setting that keeps advice from being applied, or NULL. */
const char *advisor_final_key(const struct advisor *advisor);

/* Appends a key and then its value, both to be freed, for each Hadoop setting that applies the
 * advice. There are none but for maps and reducers, and none if one of them is final. */
bool advice_add_settings(const struct advisor *advisor, const struct advice *advice,
                         GPtrArray *settings, GError **error);

/* Such settings as -D options for a shell, or as a configuration file. The caller frees it. */
char *settings_as_options(const GPtrArray *settings);
char *settings_as_xml(const GPtrArray *settings);

typedef struct advisor Advisor;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Advisor, advisor_free)
