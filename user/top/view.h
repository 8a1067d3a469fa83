/* Which live rows are shown, and in what order. */
#pragma once

#include "output/live.h"

struct view {
    const struct live_layout *layout;
    const struct field *sort;
    bool reversed; /* text otherwise rises, and numbers fall */
    const char *filter;
};

bool view_sort_by(struct view *view, const char *field_name, GError **error);

/* The rows with the filter in any of their text, whatever its case, in order. They are borrowed. */
GPtrArray *view_select(const struct view *view, const GPtrArray *rows);
