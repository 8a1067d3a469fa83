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
    int64_t gc_threads_option, processors_option; /* UNKNOWN if not given */
};

/* False unless the bytes are those of a JVM that has finished starting. */
bool perfdata_parse(const uint8_t *bytes, size_t size, struct jvm_reading *reading);
