/* Times are nanoseconds since 1970. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define NANOS_PER_SECOND INT64_C(1000000000)
#define NANOS_PER_HOUR (3600 * NANOS_PER_SECOND)
#define NANOS_PER_DAY (24 * NANOS_PER_HOUR)

enum timestamp_precision { TIMESTAMP_DAY, TIMESTAMP_SECOND, TIMESTAMP_NANOSECOND };

int64_t timestamp_now(void);

/* RFC 3339 in UTC. The caller frees it. */
char *timestamp_format(int64_t time, enum timestamp_precision precision);

/* Reads an ISO 8601 date and time, which is in UTC unless it names a zone. */
bool timestamp_parse(const char *text, int64_t *time);
