/* Describes one member of a struct, so that stores and outputs can handle any kind of row. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* An integer that is not known. Unknown text is NULL, and an unknown real number is NAN. */
#define UNKNOWN INT64_MIN

enum field_type {
    FIELD_TEXT,  /* char *, valid UTF-8 */
    FIELD_JSON,  /* char *, holding one JSON value */
    FIELD_REAL,  /* double */
    FIELD_COUNT, /* this and the rest: int64_t */
    FIELD_FLAG,  /* 0 or 1 */
    FIELD_BYTES,
    FIELD_MEGABYTES, /* of 2^20 bytes, as in Hadoop */
    FIELD_NANOS,
    FIELD_MILLIS,
    FIELD_TIME, /* nanoseconds since 1970; printed as RFC 3339 in UTC */
};

struct field {
    const char *name;    /* in JSON, CSV and SQL */
    const char *heading; /* in tables */
    enum field_type type;
    size_t offset;
};

#define FIELD_NAME(member) #member
#define FIELD(row_type, member, type, heading)                                \
    {                                                                         \
        FIELD_NAME(member), heading, FIELD_##type, offsetof(row_type, member) \
    }

static inline bool known(int64_t value)
{
    return value != UNKNOWN;
}

static inline bool field_is_text(const struct field *field)
{
    return field->type == FIELD_TEXT || field->type == FIELD_JSON;
}

/* The member of `row` that `field` describes, as an lvalue of the given C type. */
#define FIELD_VALUE(c_type, field, row) (*(c_type *)((char *)(row) + (field)->offset))
