/* What a MapReduce job's job.xml, or a Spark application's properties, say of its tasks. The file
 * is parsed once for each job on a node. */
#pragma once

#include "hadoop/place.h"
#include "sizing/rule.h"

/* Whether the record's framework has such a file. */
bool job_facts_exist(const struct record *record);

/* Sets queue, job_name, job_key, configured_mb, estimated_grant_mb, sort_mb, vcores and
 * process_tree_class, and *rule, whose unit_mb is 0 if the job's is not valid. False if the file
 * cannot be read now. */
bool job_facts_fill(const struct place *place, struct record *record, struct rule *rule,
                    GError **error);
