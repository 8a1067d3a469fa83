/* Finds a job's earlier runs in stores. The one part of sizing/ that reads anything. */
#pragma once

#include "sizing/recurring_jobs.h"

struct job_query {
    char *const *stores; /* as for store_read() */
    const char *job;  /* a job_id, which stands for its job_key and owner, or a job_key; or NULL */
    const char *user; /* or NULL */
    GArray *uids;     /* of int64_t: accounts to take for one owner; may be empty */
};

/* Every recurring job that matches. */
GTree *job_lookup_all(const struct job_query *query, GError **error);

/* The samples of the one owner's job that matches, which may be none. Several owners are an
 * error. */
GArray *job_lookup(const struct job_query *query, GError **error);
