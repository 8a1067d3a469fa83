#include "hadoop/conf.h"

#include "error.h"
#include "hadoop/conf_xml.h"

#include <math.h>

enum { MAX_SUBSTITUTIONS = 20 }; /* Hadoop's own limit */

struct conf {
    GTree *properties; /* not a hash table, in which a tenant could make every key collide */
    GStringChunk *texts;
    bool untrusted;
};

struct property {
    guint hash; /* orders keys without reading their long common starts */
    bool final;
    const char *key, *value;
};

static const char *current_name(const char *key)
{
    static const char *const renamed[][2] = {
        {"io.sort.mb", "mapreduce.task.io.sort.mb"},
        {"mapred.job.map.memory.mb", "mapreduce.map.memory.mb"},
        {"mapred.job.name", "mapreduce.job.name"},
        {"mapred.job.queue.name", "mapreduce.job.queuename"},
        {"mapred.job.reduce.memory.mb", "mapreduce.reduce.memory.mb"},
        {"mapred.map.child.java.opts", "mapreduce.map.java.opts"},
        {"mapred.reduce.child.java.opts", "mapreduce.reduce.java.opts"},
        {"mapred.reduce.tasks", "mapreduce.job.reduces"},
        {"user.name", "mapreduce.job.user.name"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(renamed); i++)
        if (g_str_equal(key, renamed[i][0]))
            return renamed[i][1];
    return key;
}

static int compare_keys(const void *left, const void *right, G_GNUC_UNUSED void *context)
{
    const struct property *a = left, *b = right;
    return a->hash == b->hash ? strcmp(a->key, b->key) : a->hash < b->hash ? -1 : 1;
}

struct conf *conf_new(void)
{
    struct conf *conf = g_new0(struct conf, 1);
    conf->properties = g_tree_new_full(compare_keys, NULL, g_free, NULL);
    conf->texts = g_string_chunk_new(16 << 10);
    return conf;
}

void conf_free(struct conf *conf)
{
    g_tree_destroy(conf->properties);
    g_string_chunk_free(conf->texts);
    g_free(conf);
}

bool conf_load(struct conf *conf, const char *path, GError **error)
{
    return conf_xml_read_path(conf, path, error);
}

bool conf_load_untrusted(struct conf *conf, int fd, const char *name, GError **error)
{
    conf->untrusted = true;
    return conf_xml_read_restricted(conf, fd, name, error);
}

static struct property named(const char *key)
{
    key = current_name(key);
    return (struct property){.hash = g_str_hash(key), .key = key};
}

static const struct property *find(const struct conf *conf, const char *key)
{
    struct property sought = named(key);
    return g_tree_lookup(conf->properties, &sought);
}

bool conf_set(struct conf *conf, const char *key, const char *value, bool final)
{
    struct property sought = named(key), *property = g_tree_lookup(conf->properties, &sought);
    if (!property) {
        property = g_memdup2(&sought, sizeof sought);
        property->key = g_string_chunk_insert(conf->texts, sought.key);
        g_tree_insert(conf->properties, property, property);
    }
    if (property->final)
        return false;
    if (value)
        property->value = g_string_chunk_insert(conf->texts, value);
    property->final = final;
    return true;
}

bool conf_is_final(const struct conf *conf, const char *key)
{
    const struct property *property = find(conf, key);
    return property && property->final;
}

static const char *raw_value(const struct conf *conf, const char *key)
{
    const struct property *property = find(conf, key);
    return property ? property->value : NULL;
}

bool conf_has(const struct conf *conf, const char *key)
{
    return raw_value(conf, key) != NULL;
}

/* `reference` is NAME, NAME-DEFAULT (if unset) or NAME:-DEFAULT (if unset or empty). */
static const char *environment_value(const struct conf *conf, const char *reference)
{
    const char *dash = strchrnul(reference, '-');
    bool colon = *dash && dash > reference && dash[-1] == ':';
    g_autofree char *name = g_strndup(reference, dash - reference - colon);
    const char *value = conf->untrusted ? NULL : g_getenv(name);
    return *dash && (!value || (colon && !*value)) ? dash + 1 : value;
}

static const char *variable_value(const struct conf *conf, const char *name)
{
    const char *value = NULL;
    if (g_str_has_prefix(name, "env."))
        value = environment_value(conf, name + strlen("env."));
    /* The two Java system properties that site files use and that we can know. */
    else if (!conf->untrusted && g_str_equal(name, "user.name"))
        value = g_get_user_name();
    else if (!conf->untrusted && g_str_equal(name, "user.home"))
        value = g_get_home_dir();
    return value ?: raw_value(conf, name);
}

/* The first innermost ${name}, whole, or NULL. */
static char *first_reference(const char *text)
{
    for (const char *at = text; (at = strstr(at, "${")); at += 2) {
        size_t length = strcspn(at + 2, "}$ ");
        if (length > 0 && at[2 + length] == '}')
            return g_strndup(at, length + 3);
    }
    return NULL;
}

static char *expand(const struct conf *conf, const char *key, const char *raw, GError **error)
{
    g_autoptr(GString) text = g_string_new(raw);
    for (int i = 0; i < MAX_SUBSTITUTIONS; i++) {
        if (text->len > CONF_MAX_TEXT_BYTES) {
            fail(error, "%s is longer than %d bytes. Shorten it.", key, CONF_MAX_TEXT_BYTES);
            return NULL;
        }
        g_autofree char *reference = first_reference(text->str);
        if (!reference)
            return g_strdup(text->str);
        g_autofree char *name = g_strndup(reference + 2, strlen(reference) - 3);
        const char *value = variable_value(conf, name);
        if (!value)
            return g_strdup(text->str);
        if (strstr(value, reference))
            return g_strdup(raw);
        g_string_replace(text, reference, value, 1);
    }
    fail(error, "%s needs %d or more ${...} substitutions, which Hadoop refuses. Look for a loop.",
         key, MAX_SUBSTITUTIONS);
    return NULL;
}

bool conf_text(const struct conf *conf, const char *key, char **value, GError **error)
{
    const char *raw = raw_value(conf, key);
    if (!raw)
        return true;
    char *text = expand(conf, key, raw, error);
    if (!text)
        return false;
    g_free(*value);
    *value = text;
    return true;
}

static bool parse_integer(const char *text, void *value)
{
    const char *digits = text + (*text == '-');
    unsigned base = g_ascii_strncasecmp(digits, "0x", 2) == 0 ? 16 : 10;
    g_autofree char *number =
        base == 16 ? g_strconcat(*text == '-' ? "-" : "", digits + 2, NULL) : g_strdup(text);
    return g_ascii_string_to_signed(number, base, INT64_MIN + 1, INT64_MAX, value, NULL);
}

bool conf_parse_bytes(const char *text, int64_t *value)
{
    static const char suffixes[] = "kmgtpe";
    if (parse_integer(text, value))
        return true;
    size_t length = strlen(text);
    const char *suffix = length ? strchr(suffixes, g_ascii_tolower(text[length - 1])) : NULL;
    if (!suffix)
        return false;
    int64_t unit = INT64_C(1) << 10 * (suffix - suffixes + 1), count;
    g_autofree char *number = g_strndup(text, length - 1);
    if (!g_ascii_string_to_signed(number, 10, -INT64_MAX / unit, INT64_MAX / unit, &count, NULL))
        return false;
    *value = count * unit;
    return true;
}

static bool parse_bytes(const char *text, void *value)
{
    return conf_parse_bytes(text, value);
}

static bool parse_real(const char *text, void *value)
{
    char *end;
    double number = g_ascii_strtod(text, &end);
    /* Java takes a type suffix. */
    if (end == text || !isfinite(number) || (*end && (!strchr("fFdD", *end) || end[1])))
        return false;
    *(double *)value = number;
    return true;
}

static bool parse_flag(const char *text, void *value)
{
    bool is_true = g_ascii_strcasecmp(text, "true") == 0;
    if (is_true || g_ascii_strcasecmp(text, "false") == 0)
        *(bool *)value = is_true;
    else if (*text)
        return false;
    return true;
}

static bool get_parsed(const struct conf *conf, const char *key,
                       bool (*parse)(const char *text, void *value), const char *expected,
                       void *value, GError **error)
{
    g_autofree char *text = NULL;
    if (!conf_text(conf, key, &text, error))
        return false;
    return !text || parse(g_strstrip(text), value) ||
           fail(error, "%s is '%.80s'. Set it to %s.", key, text, expected);
}

bool conf_integer(const struct conf *conf, const char *key, int64_t *value, GError **error)
{
    return get_parsed(conf, key, parse_integer, "a whole number with no unit", value, error);
}

bool conf_bytes(const struct conf *conf, const char *key, int64_t *value, GError **error)
{
    return get_parsed(conf, key, parse_bytes, "a number of bytes, such as 134217728 or 128m", value,
                      error);
}

bool conf_real(const struct conf *conf, const char *key, double *value, GError **error)
{
    return get_parsed(conf, key, parse_real, "a number, such as 0.8", value, error);
}

bool conf_flag(const struct conf *conf, const char *key, bool *value, GError **error)
{
    return get_parsed(conf, key, parse_flag, "true or false", value, error);
}
