/* The parts of a job history event that the audit needs, whichever encoding it came in. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Far above real use: Hadoop cuts diagnostics at 64 KiB, and allows 120 counters by default. */
enum { HISTORY_MAX_EVENT_BYTES = 4 << 20, HISTORY_MAX_EVENT_COUNTERS = 1 << 16 };

/* Untrusted bytes, with no NUL after them. Empty if the event has no such member. */
struct slice {
    const char *start;
    size_t length;
};

static inline bool slice_is(struct slice slice, const char *text)
{
    return slice.length == strlen(text) &&
           (!slice.length || memcmp(slice.start, text, slice.length) == 0);
}

enum event_text {
    EVENT_JOB_ID,
    EVENT_JOB_NAME,
    EVENT_ATTEMPT_ID,
    EVENT_CONTAINER_ID,
    EVENT_TEXTS,
};

/* What Hadoop's schema calls each of those. */
#define EVENT_TEXT_NAMES "jobid", "jobName", "attemptId", "containerId"

struct event_counter {
    struct slice name;
    int64_t value;
};

struct history_event {
    const char *type; /* such as MAP_ATTEMPT_FINISHED */
    struct slice texts[EVENT_TEXTS];
    bool uberized;
    GArray *counters; /* of struct event_counter: the framework's task counters alone */
};

static inline void event_clear(struct history_event *event)
{
    *event = (struct history_event){.counters = g_array_set_size(event->counters, 0)};
}

static inline bool is_task_counter_group(struct slice name)
{
    return slice_is(name, "org.apache.hadoop.mapreduce.TaskCounter") ||
           slice_is(name, "org.apache.hadoop.mapred.Task$Counter");
}

/* The event lives only for the call. Returning false, with the error set, ends the reading. */
typedef bool event_visitor(const struct history_event *event, void *context, GError **error);
