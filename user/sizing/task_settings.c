#include "sizing/task_settings.h"

#include "error.h"
#include "field.h"
#include "pattern.h"

#include <inttypes.h>
#include <math.h>

#define DEFAULT_HEAP_RATIO 0.8

static const struct kind_keys {
    const char *name, *memory, *resources[2], *vcores, *options, *admin_options;
    int64_t default_mb;
} kinds[] = {
    [TASK_MAP] = {"map",
                  "mapreduce.map.memory.mb",
                  {"mapreduce.map.resource.memory-mb", "mapreduce.map.resource.memory"},
                  "mapreduce.map.cpu.vcores",
                  "mapreduce.map.java.opts",
                  "mapreduce.admin.map.child.java.opts",
                  1024},
    [TASK_REDUCE] = {"reduce",
                     "mapreduce.reduce.memory.mb",
                     {"mapreduce.reduce.resource.memory-mb", "mapreduce.reduce.resource.memory"},
                     "mapreduce.reduce.cpu.vcores",
                     "mapreduce.reduce.java.opts",
                     "mapreduce.admin.reduce.child.java.opts",
                     1024},
    [TASK_APP_MASTER] = {"app-master",
                         "yarn.app.mapreduce.am.resource.mb",
                         {"yarn.app.mapreduce.am.resource.memory-mb",
                          "yarn.app.mapreduce.am.resource.memory"},
                         "yarn.app.mapreduce.am.resource.cpu-vcores",
                         "yarn.app.mapreduce.am.command-opts",
                         "yarn.app.mapreduce.am.admin-command-opts",
                         1536},
};

enum task_kind task_kind_of(const char *name)
{
    enum task_kind kind = 0;
    while (kind < TASK_OTHER && g_strcmp0(name, kinds[kind].name) != 0)
        kind++;
    return kind;
}

static char *own_options(const struct conf *conf, enum task_kind kind, GError **error)
{
    g_autofree char *options = g_strdup(kind == TASK_APP_MASTER ? "-Xmx1024m" : "");
    if ((kind != TASK_APP_MASTER && !conf_text(conf, "mapred.child.java.opts", &options, error)) ||
        !conf_text(conf, kinds[kind].options, &options, error))
        return NULL;
    return g_steal_pointer(&options);
}

/* The size in an option such as -Xmx2g, or UNKNOWN if it is another option. */
static int64_t option_mb(const char *option, const char *prefix)
{
    int64_t bytes;
    if (!g_str_has_prefix(option, prefix) || !conf_parse_bytes(option + strlen(prefix), &bytes))
        return UNKNOWN;
    return bytes >> 20;
}

static bool read_heap(const struct conf *conf, enum task_kind kind, struct task_settings *settings,
                      GError **error)
{
    g_autofree char *admin = g_strdup(""), *own = own_options(conf, kind, error);
    if (!own || !conf_text(conf, kinds[kind].admin_options, &admin, error))
        return false;
    g_autofree char *all = g_strjoin(" ", admin, own, NULL);
    settings->explicit_heap = strstr(all, "-Xmx") != NULL;
    g_auto(GStrv) options = g_strsplit_set(all, " \t\r\n", -1);
    for (char **option = options; *option; option++)
        if (option_mb(*option, "-Xmx") > 0)
            settings->heap_mb = option_mb(*option, "-Xmx");
    return true;
}

/* A YARN resource: MiB, or a number and a unit such as Gi (2^30 bytes) or G (10^9). */
static bool read_resource(const struct conf *conf, const char *key, struct task_settings *settings,
                          GError **error)
{
    static const struct {
        const char *name;
        int64_t bytes;
    } units[] = {{"", 1 << 20},   {"Ki", 1 << 10},   {"Mi", 1 << 20},
                 {"Gi", 1 << 30}, {"Ti", 1L << 40},  {"k", 1000},
                 {"M", 1000000},  {"G", 1000000000}, {"T", 1000000000000}};
    g_autofree char *text = NULL;
    if (!conf_text(conf, key, &text, error))
        return false;
    if (!text)
        return true;
    char *unit;
    __int128 count = g_ascii_strtoll(g_strstrip(text), &unit, 10);
    for (size_t i = 0; i < G_N_ELEMENTS(units) && count > 0; i++)
        if (g_str_equal(unit + strspn(unit, " "), units[i].name)) {
            settings->memory_mb = MIN(count * units[i].bytes >> 20, INT64_MAX);
            settings->memory_key = key;
            return true;
        }
    return fail(error, "%s is '%.80s'. Set it to a size such as 2048 or 2Gi.", key, text);
}

static bool check_range(const char *key, int64_t value, int64_t most, GError **error)
{
    return (value > 0 && value <= most) ||
           fail(error, "%s comes to %" PRId64 ". Set it between 1 and %" PRId64 ".", key, value,
                most);
}

/* Hadoop derives whichever of the size and the heap is not set from the other, in floats. */
static bool derive_sizes(const struct conf *conf, enum task_kind kind,
                         struct task_settings *settings, GError **error)
{
    double ratio = DEFAULT_HEAP_RATIO;
    if (!conf_real(conf, "mapreduce.job.heap.memory-mb.ratio", &ratio, error))
        return false;
    if (settings->memory_mb <= 0 && known(settings->heap_mb))
        settings->memory_mb =
            CLAMP(ceilf((float)settings->heap_mb / (float)ratio), 0, INT32_MAX + 1.0);
    else if (settings->memory_mb <= 0)
        settings->memory_mb = kinds[kind].default_mb;
    if (!check_range(settings->memory_key, settings->memory_mb, INT32_MAX, error))
        return false;
    if (ratio < 0 || ratio > 1)
        ratio = DEFAULT_HEAP_RATIO;
    if (!settings->explicit_heap)
        settings->heap_mb = ceilf((float)settings->memory_mb * (float)ratio);
    return true;
}

static bool read_sort_buffer(const struct conf *conf, struct task_settings *settings,
                             GError **error)
{
    int64_t reduces = 1;
    if (!conf_integer(conf, REDUCES_KEY, &reduces, error))
        return false;
    settings->sort_mb = reduces == 0 ? 0 : 100;
    return reduces == 0 || (conf_integer(conf, SORT_MB_KEY, &settings->sort_mb, error) &&
                            check_range(SORT_MB_KEY, settings->sort_mb, 2047, error));
}

bool task_settings_read(const struct conf *conf, enum task_kind kind,
                        struct task_settings *settings, GError **error)
{
    *settings = (struct task_settings){
        .memory_mb = UNKNOWN, .heap_mb = UNKNOWN, .sort_mb = UNKNOWN, .vcores = UNKNOWN};
    if (kind == TASK_OTHER)
        return true;
    const struct kind_keys *keys = &kinds[kind];
    settings->memory_key = keys->memory;
    settings->options_key = keys->options;
    settings->memory_mb = kind == TASK_APP_MASTER ? keys->default_mb : -1;
    settings->vcores = 1;
    return conf_integer(conf, keys->memory, &settings->memory_mb, error) &&
           conf_integer(conf, keys->vcores, &settings->vcores, error) &&
           read_heap(conf, kind, settings, error) &&
           (kind == TASK_APP_MASTER || derive_sizes(conf, kind, settings, error)) &&
           (kind != TASK_MAP || read_sort_buffer(conf, settings, error)) &&
           read_resource(conf, keys->resources[0], settings, error) &&
           read_resource(conf, keys->resources[1], settings, error) &&
           check_range(settings->memory_key, settings->memory_mb, INT32_MAX, error);
}

static gboolean fit_heap_option(const GMatchInfo *match, GString *options, void *context)
{
    int64_t heap_mb = *(int64_t *)context;
    g_autofree char *whole = g_match_info_fetch(match, 0), *option = g_match_info_fetch(match, 1);
    if (option_mb(option, "-Xms") > heap_mb)
        g_string_append_printf(options, " -Xms%" PRId64 "m", heap_mb);
    /* A young generation sized for a larger heap would leave no room for the old one. */
    else if (!g_str_has_prefix(option, "-Xmx") && option_mb(option, "-Xmn") <= heap_mb / 3)
        g_string_append(options, whole);
    return FALSE;
}

char *task_options_with_heap(const struct conf *conf, enum task_kind kind, int64_t heap_mb,
                             GError **error)
{
    g_autofree char *own = own_options(conf, kind, error);
    if (!own)
        return NULL;
    const GRegex *heap_option = pattern_of("(?:^|\\s)(-Xm[xsn]\\S+)", G_REGEX_RAW);
    g_autofree char *others =
        g_regex_replace_eval(heap_option, own, -1, 0, 0, fit_heap_option, &heap_mb, error);
    return others ? g_strchug(g_strdup_printf("%s -Xmx%" PRId64 "m", g_strchomp(others), heap_mb))
                  : NULL;
}
