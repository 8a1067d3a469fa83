/* What one record tells about the memory that its task needs. */
#pragma once

#include "record.h"

/* The serial and parallel collectors keep long-lived data in two thirds of the heap. */
#define HEAP_PER_LIVE 1.5
/* Room for short-lived objects. */
#define HEAP_SPARE_MB 32

/* More than the launch shell holds. */
#define NOTABLE_CHILDREN_MB 16

/* The figures of any but a complete sample are only lower bounds. */
enum outcome {
    OUTCOME_COMPLETE,
    OUTCOME_CUT_SHORT, /* failed, stopped or partly seen, and not for memory */
    OUTCOME_OUT_OF_MEMORY,
    OUTCOME_OUT_OF_HEAP,
    OUTCOME_OUT_OF_VIRTUAL,
};

struct sample {
    const char *kind, *job_id; /* interned; job_id is NULL if the record is a run by itself */
    enum outcome outcome;
    int64_t start_time, end_time, wall_ns;
    int64_t input_bytes, configured_mb, granted_mb, rule_mb, sort_mb; /* or UNKNOWN */
    bool grant_measured;  /* else granted_mb is only the configured size */
    int64_t vmem_checked; /* as its NodeManager said */
    double rss_mb, memory_mb, virtual_mb, children_mb;
    struct {
        double limit_mb;         /* 0 with no GC figures, and then so are the rest */
        double live_mb, used_mb; /* the highest seen: after a collection, and at any time */
        bool peak_missed;        /* more may have been live between two looks */
        double most_used_mb;     /* what no such peak can have passed */
        double doubt;            /* the share of the seeming garbage that may be live */
        double gc_share;         /* of CPU time */
        double least_resident_mb, most_resident_mb; /* at the tree's peak */
    } heap;
};

/* An array of struct sample. */
GArray *samples_new(void);

/* Leaves out a record that has no peak. */
void samples_add(GArray *samples, const struct record *record);

/* One kind's samples, oldest run first. A reducer's input becomes the sum of its job's splits,
 * and each start_time that of its run. The caller frees the array. */
GArray *samples_of_kind(const GArray *samples, const char *kind);

/* The least safe heap limit for a sample whose heap held so much, with that share in doubt. */
double sample_heap_need_mb(const struct sample *sample, double held_mb, double doubt);

static inline bool samples_share_run(const struct sample *a, const struct sample *b)
{
    return a == b || (a->job_id && a->job_id == b->job_id);
}

static inline bool sample_ran_out(const struct sample *sample)
{
    return sample->outcome >= OUTCOME_OUT_OF_MEMORY;
}

/* Of two figures that are not negative. */
static inline int64_t capped_sum(int64_t a, int64_t b)
{
    return a + MIN(b, INT64_MAX - a);
}
