#include "pattern.h"

const GRegex *pattern_of(const char *pattern, GRegexCompileFlags flags)
{
    static GHashTable *compiled;
    if (!compiled)
        compiled = g_hash_table_new(NULL, NULL);
    GRegex *regex = g_hash_table_lookup(compiled, pattern);
    if (!regex) {
        regex = g_regex_new(pattern, flags, 0, NULL);
        g_hash_table_insert(compiled, (char *)pattern, regex);
    }
    return regex;
}
