#include "top/view.h"

#include "error.h"

#include <math.h>

bool view_sort_by(struct view *view, const char *field_name, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < view->layout->field_count; i++) {
        view->sort = &view->layout->fields[i];
        if (g_str_equal(view->sort->name, field_name))
            return true;
        g_string_append_printf(names, "%s%s", i ? ", " : "", view->sort->name);
    }
    return fail(error, "cannot sort by '%s'. Choose from %s.", field_name, names->str);
}

static char *folded(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text ?: "", -1);
    return g_utf8_casefold(valid, -1);
}

static bool matches(const struct live_layout *layout, const void *row, const char *wanted)
{
    for (size_t i = 0; *wanted && i < layout->field_count; i++) {
        if (!field_is_text(&layout->fields[i]))
            continue;
        g_autofree char *text = folded(FIELD_VALUE(char *, &layout->fields[i], row));
        if (strstr(text, wanted))
            return true;
    }
    return !*wanted;
}

/* What is unknown counts as least. */
static double number_of(const struct field *field, const void *row)
{
    if (field->type != FIELD_REAL)
        return FIELD_VALUE(int64_t, field, row);
    double value = FIELD_VALUE(double, field, row);
    return isnan(value) ? -INFINITY : value;
}

static int compare_by(const struct field *field, const void *a, const void *b)
{
    if (field_is_text(field))
        return g_strcmp0(FIELD_VALUE(char *, field, a), FIELD_VALUE(char *, field, b));
    double first = number_of(field, a), second = number_of(field, b);
    return (first < second) - (first > second);
}

static int compare_rows(const void *a, const void *b, void *context)
{
    const struct view *view = context;
    const void *first = *(void *const *)a, *second = *(void *const *)b;
    int order = compare_by(view->sort, first, second)
                    ?: compare_by(&view->layout->fields[0], first, second);
    return view->reversed ? -order : order;
}

GPtrArray *view_select(const struct view *view, const GPtrArray *rows)
{
    g_autofree char *wanted = folded(view->filter);
    GPtrArray *selected = g_ptr_array_new();
    for (unsigned i = 0; i < rows->len; i++)
        if (matches(view->layout, rows->pdata[i], wanted))
            g_ptr_array_add(selected, rows->pdata[i]);
    g_ptr_array_sort_with_data(selected, compare_rows, (void *)view);
    return selected;
}
