/* Sorts records into recurring jobs, so that no advice draws on another user's records. */
#pragma once

#include "sizing/sample.h"

struct recurring_job {
    char *key; /* the job_key, or else the job_id */
    char *user;
    int64_t uid;
    GArray *samples;
};

/* A tree whose keys and values are struct recurring_job, in order of key, user and uid. */
GTree *recurring_jobs_new(void);

/* A store_visitor. Leaves out a record that names no job. */
void recurring_jobs_add(const struct record *record, void *jobs);

/* The recurring job that a record is of, or NULL. */
struct recurring_job *recurring_jobs_find(GTree *jobs, const struct record *record);

/* The kinds among the samples that get advice, maps first; NULL-ended. Free only the array. */
const char **samples_kinds(const GArray *samples);
