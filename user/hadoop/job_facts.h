/* What a MapReduce job's job.xml says of its tasks. It is parsed once for each job on a node. */
#pragma once

#include "hadoop/place.h"
#include "sizing/rule.h"

/* Sets queue, job_name, job_key, configured_mb, sort_mb, vcores and process_tree_class, and *rule,
 * whose unit_mb is 0 if the job's is not valid. False if job.xml cannot be read now. */
bool job_facts_fill(const struct place *place, struct record *record, struct rule *rule,
                    GError **error);
