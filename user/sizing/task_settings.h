/* What a job's configuration gives each kind of task, resolved as Hadoop 3 resolves it. */
#pragma once

#include "hadoop/conf.h"

#define REDUCES_KEY "mapreduce.job.reduces"
#define SORT_MB_KEY "mapreduce.task.io.sort.mb"

/* TASK_OTHER is anything that a MapReduce configuration does not size. */
enum task_kind { TASK_MAP, TASK_REDUCE, TASK_APP_MASTER, TASK_OTHER };

/* From a record's `kind`, which may be NULL. */
enum task_kind task_kind_of(const char *name);

struct task_settings {
    int64_t memory_mb; /* asked of the scheduler: a record's configured_mb */
    int64_t heap_mb;   /* the JVM's -Xmx */
    int64_t sort_mb;   /* UNKNOWN but for a map; 0 in a job with no reduces, which never sorts */
    int64_t vcores;
    bool explicit_heap; /* the Java options hold an -Xmx, which Hadoop never rescales */
    const char *memory_key, *options_key; /* the settings that decide the size and the heap */
};

/* For TASK_OTHER every figure is UNKNOWN and the keys are NULL. */
bool task_settings_read(const struct conf *conf, enum task_kind kind,
                        struct task_settings *settings, GError **error);

/* The task's own Java options with the heap limit set to `heap_mb`, and -Xms and -Xmn made to fit
 * it. The caller frees it. */
char *task_options_with_heap(const struct conf *conf, enum task_kind kind, int64_t heap_mb,
                             GError **error);
