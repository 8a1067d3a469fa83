#include "cmd/options.h"

#include "error.h"

bool options_parse(int *argc, char ***argv, const struct usage_text *usage,
                   const GOptionEntry *entries, enum format *format, GError **error)
{
    g_autofree char *format_name = NULL;
    const GOptionEntry format_entries[] = {
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &format_name, "table (default), json or csv",
         "FORMAT"},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new(usage->operands);
    g_option_context_set_summary(context, usage->summary);
    g_option_context_set_strict_posix(context, usage->runs_command);
    g_option_context_add_main_entries(context, entries, NULL);
    if (format)
        g_option_context_add_main_entries(context, format_entries, NULL);

    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse(context, argc, argv, &cause))
        return fail(error, "%s. See `%s --help`.", cause->message, g_get_prgname());
    /* GLib leaves "--" in place when an operand starts with a dash. */
    int skipped = *argc > 1 && g_str_equal((*argv)[1], "--") ? 2 : 1;
    *argc -= skipped;
    *argv += skipped;
    (*argv)[*argc] = NULL;
    if (*argc > 0 && !usage->operands)
        return fail(error, "unexpected argument '%s'. See `%s --help`.", **argv, g_get_prgname());

    if (!format)
        return true;
    *format = FORMAT_TABLE;
    return !format_name || format_parse(format_name, format, error);
}
