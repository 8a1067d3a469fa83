#include "sizing/advice.h"

#include <inttypes.h>

const char *advisor_final_key(const struct advisor *advisor)
{
    const struct task_settings *settings = &advisor->settings;
    if (advisor->kind == TASK_OTHER)
        return NULL;
    if (conf_is_final(advisor->conf, settings->memory_key))
        return settings->memory_key;
    return conf_is_final(advisor->conf, settings->options_key) ? settings->options_key : NULL;
}

static void add_setting(GPtrArray *settings, const char *key, char *value)
{
    g_ptr_array_add(settings, g_strdup(key));
    g_ptr_array_add(settings, value);
}

bool advice_add_settings(const struct advisor *advisor, const struct advice *advice,
                         GPtrArray *settings, GError **error)
{
    /* A size without its heap, or a heap without its size, would get tasks killed. */
    if (!known(advice->heap_mb) || advisor_final_key(advisor))
        return true;
    char *options = task_options_with_heap(advisor->conf, advisor->kind, advice->heap_mb, error);
    if (!options)
        return false;
    add_setting(settings, advisor->settings.memory_key,
                g_strdup_printf("%" PRId64, advice->request_mb));
    add_setting(settings, advisor->settings.options_key, options);
    if (advisor->kind == TASK_MAP)
        add_setting(settings, RULE_UNIT_MB_KEY, g_strdup_printf("%" PRId64, advisor->rule.unit_mb));
    return true;
}

char *settings_as_options(const GPtrArray *settings)
{
    GString *line = g_string_new(NULL);
    for (size_t i = 0; i < settings->len; i += 2) {
        const char *key = settings->pdata[i], *value = settings->pdata[i + 1];
        /* Unquoted where it can be, so that it also works inside $(...). */
        bool plain = g_regex_match_simple("^[-\\w.,:/+=@%]*\\z", value, G_REGEX_RAW, 0);
        g_autofree char *word = plain ? g_strdup(value) : g_shell_quote(value);
        g_string_append_printf(line, "%s-D%s=%s", i ? " " : "", key, word);
    }
    return g_string_free(line, FALSE);
}

char *settings_as_xml(const GPtrArray *settings)
{
    GString *file = g_string_new("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<configuration>\n");
    for (size_t i = 0; i < settings->len; i += 2) {
        g_autofree char *valid = g_utf8_make_valid(settings->pdata[i + 1], -1);
        g_autofree char *property =
            g_markup_printf_escaped("  <property><name>%s</name><value>%s</value></property>\n",
                                    (char *)settings->pdata[i], valid);
        g_string_append(file, property);
    }
    g_string_append(file, "</configuration>");
    return g_string_free(file, FALSE);
}
