#include "record.h"

#define DESCRIBE(member, type, heading) FIELD(struct record, member, type, heading),
const struct field record_fields[] = {RECORD_FIELDS(DESCRIBE, DESCRIBE)};
const size_t record_field_count = G_N_ELEMENTS(record_fields);

#define NOTHING(member, type, heading)

struct record *record_new(void)
{
#define START_UNKNOWN(member, type, heading) .member = UNKNOWN,
    static const struct record unknown = {RECORD_FIELDS(NOTHING, START_UNKNOWN)};
    return g_memdup2(&unknown, sizeof unknown);
}

struct record *record_copy(const struct record *record)
{
    struct record *copy = g_memdup2(record, sizeof *record);
#define COPY_TEXT(member, type, heading) copy->member = g_strdup(record->member);
    RECORD_FIELDS(COPY_TEXT, NOTHING)
    return copy;
}

void record_free(struct record *record)
{
    if (!record)
        return;
#define FREE_TEXT(member, type, heading) g_free(record->member);
    RECORD_FIELDS(FREE_TEXT, NOTHING)
    g_free(record);
}

const struct field *record_field(const char *name)
{
    for (size_t i = 0; i < record_field_count; i++)
        if (g_str_equal(record_fields[i].name, name))
            return &record_fields[i];
    return NULL;
}

void record_set_text(char **member, const char *text)
{
    char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    g_free(*member);
    *member = valid;
}
