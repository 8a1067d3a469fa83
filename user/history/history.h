/* The jobs and attempts of some history files, held compactly: about 350 bytes an attempt. */
#pragma once

#include "field.h"

#include <glib.h>
#include <stdio.h>

struct history_job {
    const char *id, *name; /* the name may be NULL */
    bool uber;             /* its attempts ran in the application master's JVM */
    bool ended;            /* the history goes on to the job's end */
    GPtrArray *counter_names;
};

struct history_attempt {
    struct history_job *job;
    const char *id, *container_id; /* the container is NULL if the attempt never started */
    const char *status;            /* SUCCEEDED, FAILED, KILLED, or RUNNING if it has no end */
    uint64_t has_counter;          /* a bit for each of the job's counter names */
    int64_t *counters;             /* a value for each bit that is set */
    bool listed;                   /* the caller's to use */
};

struct history {
    GPtrArray *jobs, *attempts; /* in the order of their first events */
    GHashTable *jobs_by_id, *attempts_by_id;
    GStringChunk *texts;
};

struct history *history_new(void);
void history_free(struct history *history);

/* Adds what a file holds, up to any fault. Sets *cut_off if it ends before its job does. An
 * attempt's last event stands: a map that succeeded may be killed later, with its node. */
bool history_add(struct history *history, FILE *file, bool *cut_off, GError **error);

/* UNKNOWN if the attempt did not report it. */
int64_t attempt_counter_at(const struct history_attempt *attempt, unsigned name_index);
int64_t attempt_counter(const struct history_attempt *attempt, const char *name);

typedef struct history History;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(History, history_free)
