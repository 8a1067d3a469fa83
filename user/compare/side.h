/* One of the two jobs of a comparison: its tasks' figures, by kind and by run. */
#pragma once

#include "compare/moments.h"
#include "record.h"

#define COMPARED_FIELDS "cpu_ns", "gc_time_ms", "wall_ns", "runqueue_wait_ns", "peak_memory_bytes"
enum { MEASURES = G_N_ELEMENTS(((const char *[]){COMPARED_FIELDS})) };

struct kind_figures {
    struct moments tasks[MEASURES];
    GHashTable *runs;           /* application id -> struct moments[MEASURES] */
    GTree *collectors;          /* the names seen */
    int64_t crowded;            /* tasks with more GC threads than vcores */
    int64_t gc_threads, vcores; /* of the one with the most threads */
};

struct side {
    const char *job;
    GTree *kinds;     /* name -> struct kind_figures */
    GTree *users;     /* the names seen */
    int64_t left_out; /* failed, killed or only partly seen */
};

/* Fails if the stores hold no whole task of the job. `user` may be NULL. */
struct side *side_read(const char *job, const char *user, char *const *stores, GError **error);
void side_free(struct side *side);

const struct field *measure_field(int measure);

/* Of each run's mean. */
struct moments moments_of_runs(const struct kind_figures *figures, int measure);

/* The names in a set, with commas between; NULL if there are none. The caller frees it. */
char *names_text(GTree *names);

typedef struct side Side;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Side, side_free)
