#include "output/json.h"

#include "error.h"
#include "output/output.h"
#include "output/timestamp.h"

#include <math.h>

static json_t *text_to_json(enum field_type type, const char *text)
{
    json_t *value = type == FIELD_JSON ? json_loads(text, JSON_DECODE_ANY, NULL) : NULL;
    if (value)
        return value;
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string_nocheck(valid);
}

static json_t *member_to_json(const struct field *field, const void *row)
{
    if (!output_is_known(field, row))
        return json_null();
    if (field_is_text(field))
        return text_to_json(field->type, FIELD_VALUE(char *, field, row));
    if (field->type == FIELD_REAL)
        return json_real(FIELD_VALUE(double, field, row));
    int64_t value = FIELD_VALUE(int64_t, field, row);
    if (field->type == FIELD_FLAG)
        return json_boolean(value);
    if (field->type != FIELD_TIME)
        return json_integer(value);
    g_autofree char *time = timestamp_format(value, TIMESTAMP_NANOSECOND);
    return json_string_nocheck(time);
}

json_t *row_to_json(const struct field *fields, size_t count, const void *row)
{
    json_t *object = json_object();
    for (size_t i = 0; i < count; i++)
        json_object_set_new_nocheck(object, fields[i].name, member_to_json(&fields[i], row));
    return object;
}

char *output_json(const struct field *fields, size_t count, const void *row)
{
    json_auto_t *object = row_to_json(fields, count, row);
    return json_dumps(object, JSON_STYLE);
}

/* These return what the value should have been, or NULL if it was that. */
static const char *text_from_json(const json_t *value, enum field_type type, char **text)
{
    g_free(*text);
    *text = value && type == FIELD_JSON ? json_dumps(value, JSON_STYLE)
                                        : g_strdup(json_string_value(value));
    return value && !*text ? "text in quotes" : NULL;
}

static const char *integer_from_json(const json_t *value, enum field_type type, int64_t *number)
{
    *number = UNKNOWN;
    if (!value)
        return NULL;
    if (type == FIELD_FLAG) {
        *number = json_is_true(value);
        return json_is_boolean(value) ? NULL : "true or false";
    }
    if (type == FIELD_TIME)
        return json_is_string(value) && timestamp_parse(json_string_value(value), number)
                   ? NULL
                   : "a time such as \"2026-03-01T12:00:00Z\"";
    /* Tools that hold numbers as doubles write 1024.0, which is exact up to 2^53. */
    double real = json_real_value(value);
    if (json_is_real(value) && real == trunc(real) && fabs(real) <= 0x1p53)
        *number = real;
    else if (json_is_integer(value))
        *number = json_integer_value(value);
    return known(*number) ? NULL : "a whole number";
}

static const char *member_from_json(const json_t *value, const struct field *field, void *row)
{
    if (field_is_text(field))
        return text_from_json(value, field->type, &FIELD_VALUE(char *, field, row));
    if (field->type != FIELD_REAL)
        return integer_from_json(value, field->type, &FIELD_VALUE(int64_t, field, row));
    FIELD_VALUE(double, field, row) = value ? json_number_value(value) : NAN;
    return value && !json_is_number(value) ? "a number" : NULL;
}

bool row_from_json(const json_t *object, const struct field *fields, size_t count, void *row,
                   GError **error)
{
    for (size_t i = 0; i < count; i++) {
        const json_t *value = json_object_get(object, fields[i].name);
        const char *wanted = member_from_json(json_is_null(value) ? NULL : value, &fields[i], row);
        if (wanted) {
            g_autofree char *found = json_dumps(value, JSON_STYLE);
            return fail(error, "%s is %.60s, but must be %s or null", fields[i].name, found,
                        wanted);
        }
    }
    return true;
}
