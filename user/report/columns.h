/* Picks fields by the names that users type. */
#pragma once

#include "field.h"

#include <glib.h>

const struct field *columns_find(const struct field *fields, size_t count, const char *name,
                                 GError **error);

/* An array of struct field. `names` has commas between. */
GArray *columns_choose(const struct field *fields, size_t count, const char *names, GError **error);
