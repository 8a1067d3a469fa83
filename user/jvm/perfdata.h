/* Reads the bytes of a HotSpot hsperfdata file. Pure; the bytes are untrusted. */
#pragma once

#include "field.h"

/* HotSpot's default is 32 KiB, of which it fills half. */
enum { PERFDATA_MAX_BYTES = 64 * 1024 };

struct jvm_reading {
    int64_t begin_ms;      /* when the JVM began, since 1970 */
    const char *collector; /* a constant; NULL if it is not one that we know */
    bool concurrent;       /* its counters and its beans measure different things */
    int64_t gc_time_ns;    /* of the collectors that have a GC bean */
    int64_t gc_count;
    int64_t pauses, old_pauses; /* all, and those that can free the old generation */
    int64_t max_bytes, initial_bytes, committed_bytes;
    int64_t used_bytes, old_bytes; /* in use: in all, and in the old generation */
    int64_t kept_bytes;            /* in use, less what was allocated since the last collection */
    int64_t eden_bytes, eden_capacity_bytes;
    int64_t emptied_bytes; /* the least that eden held when the last collection began */
    int64_t gc_threads_option, processors_option; /* UNKNOWN if not given */
};

/* NULL unless the bytes are those of a JVM that has finished starting. Free it with g_free(). */
struct perfdata *perfdata_parse(const uint8_t *bytes, size_t size);

/* The part of the file in which anything that we read can still change. It lies within the bytes
 * that were parsed. */
struct perfdata_span {
    size_t offset, size;
};
struct perfdata_span perfdata_span(const struct perfdata *data);

/* Takes that part anew. False, and nothing changes, if a counter is out of range. */
bool perfdata_update(struct perfdata *data, const uint8_t *span_bytes);

struct jvm_reading perfdata_reading(const struct perfdata *data);
