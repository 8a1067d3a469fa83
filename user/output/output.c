#include "output/output.h"

#include "error.h"

bool format_parse(const char *name, enum format *format, GError **error)
{
    static const char *const names[] = {"table", "json", "csv"};
    for (*format = 0; *format < G_N_ELEMENTS(names); ++*format)
        if (g_str_equal(name, names[*format]))
            return true;
    return fail(error, "there is no format '%s'. Choose table, json or csv.", name);
}
