/* Names a recurring job. The caller frees each result. */
#pragma once

#include "hadoop/conf.h"

/* The name less its dates and numbers. NULL if the name is NULL, or nothing is left of it. */
char *job_key_from_name(const char *name);

/* `taskmeter.job-key`, or else the key of `mapreduce.job.name`, or else NULL. */
char *job_key_read(const struct conf *conf);
