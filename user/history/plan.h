/* A history's embedded schema, as steps that pick out an event's wanted parts and skip the rest.
 *
 * libavro parses the schema, but its generic reader does not read the events: it copies every
 * string, and it allocates and loops as far as the lengths in the file tell it to. */
#pragma once

#include "history/event.h"

enum step_kind {
    STEP_FIXED, /* `size` bytes: null, boolean, float, double, fixed */
    STEP_NUMBER,
    STEP_TEXT,
    STEP_ENUM,
    STEP_RECORD,
    STEP_UNION,
    STEP_ARRAY,
    STEP_MAP,
};

enum step_role {
    ROLE_NONE,
    ROLE_TYPE,
    ROLE_UBERIZED,
    ROLE_GROUP,
    ROLE_GROUP_NAME,
    ROLE_COUNTER,
    ROLE_COUNTER_NAME,
    ROLE_COUNTER_VALUE,
    ROLE_TEXT, /* plus an enum event_text */
};

struct step {
    enum step_kind kind;
    unsigned role;
    size_t size;        /* bytes, symbols or parts */
    struct step *parts; /* fields, branches, or the one item */
    char **symbols;
};

/* Every step but a union's null takes a byte or more, so reading costs no more than the file. */
struct step *plan_new(const char *schema, size_t length, GError **error);
void plan_free(struct step *plan);
