#include "report/columns.h"

#include "error.h"
#include "store/sql.h"

const struct field *columns_find(const struct field *fields, size_t count, const char *name,
                                 GError **error)
{
    for (size_t i = 0; i < count; i++)
        if (g_ascii_strcasecmp(fields[i].name, name) == 0)
            return &fields[i];
    for (size_t i = 0; i < count; i++)
        if (g_ascii_strcasecmp(fields[i].heading, name) == 0)
            return &fields[i];
    g_autofree char *choices = sql_list("@", fields, count);
    fail(error, "there is no field '%s' here. Choose from: %s.", name, choices);
    return NULL;
}

GArray *columns_choose(const struct field *fields, size_t count, const char *names, GError **error)
{
    g_autoptr(GArray) chosen = g_array_new(FALSE, FALSE, sizeof(struct field));
    g_auto(GStrv) list = g_strsplit(*names ? names : ",", ",", 0);
    for (char **name = list; *name; name++) {
        const struct field *field = columns_find(fields, count, g_strstrip(*name), error);
        if (!field)
            return NULL;
        g_array_append_vals(chosen, field, 1);
    }
    return g_steal_pointer(&chosen);
}
