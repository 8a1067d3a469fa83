/* Learns from the recent runs of one kind of task what it needs for a given input. */
#pragma once

#include "sizing/envelope.h"
#include "sizing/sample.h"
#include "sizing/task_settings.h"

/* A task's JVM beyond its heap: resident, and reserved (mostly for classes and compiled code). */
enum { JVM_RESIDENT_MB = 150, JVM_RESERVED_MB = 2800 };

/* The heap is that of a map's or a reducer's JVM, which Hadoop lets us set. Any other task is
 * sized as a whole: all of it is "outside". */
enum part { PART_HEAP, PART_OUTSIDE, PART_VIRTUAL_OUTSIDE, PART_COUNT };

struct model {
    struct envelope measured[PART_COUNT];
    struct envelope bounds[PART_COUNT]; /* of the incomplete samples that lie above those */
    int64_t runs, complete, incomplete;
    int64_t unmet;      /* samples that ran out of memory, with no success at that input since */
    int64_t most_bytes; /* the largest input of any sample */
    double margin;
    double children_mb;      /* the most that child processes held at a peak */
    double resident_heap_mb; /* the largest measured; 0 with no GC figures */
};

/* Samples of one kind, oldest first. */
struct sample_span {
    const struct sample *samples;
    size_t count;
};

/* The latest runs: those that a model should learn from. */
struct sample_span model_window(struct sample_span all);

struct model model_fit(struct sample_span window, const struct task_settings *settings,
                       bool sums_rss);

/* Whether finished tasks came near enough to this input to show that it needs less than it has. */
bool model_speaks_for(const struct model *model, int64_t input_bytes);

/* With the margin. */
double model_mb(const struct model *model, enum part part, int64_t input_bytes);

/* What a collector needs to keep track of a heap. */
double heap_tables_mb(double heap_mb);

/* The resident memory that a JVM needs beside a heap, where it has not been measured. */
double jvm_overhead_mb(double heap_mb);

/* The least heap that a task starts in. */
double least_heap_mb(const struct task_settings *settings);
