/* Rows as Jansson objects. */
#pragma once

#include "field.h"

#include <glib.h>
#include <jansson.h>

/* Pure ASCII, so that no control character reaches a terminal. */
#define JSON_STYLE (JSON_COMPACT | JSON_ENSURE_ASCII | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15))

json_t *row_to_json(const struct field *fields, size_t count, const void *row);

/* Sets each of `fields` in `row`, to unknown if `object` lacks it. The row owns its text: what was
 * there is freed. */
bool row_from_json(const json_t *object, const struct field *fields, size_t count, void *row,
                   GError **error);

static inline json_t *number_or_null(int64_t value)
{
    return known(value) ? json_integer(value) : json_null();
}
