#include "cmd/conf_options.h"

#include "error.h"

GPtrArray *conf_options_separate(int *argc, char ***argv)
{
    GPtrArray *words = g_ptr_array_new();
    for (char **word = *argv; *word; word++) {
        bool joined = g_str_has_prefix(*word, "-D") && (*word)[2];
        if (joined)
            g_ptr_array_add(words, "-D");
        g_ptr_array_add(words, *word + (joined ? 2 : 0));
    }
    *argc = (int)words->len;
    g_ptr_array_add(words, NULL);
    *argv = (char **)words->pdata;
    return words;
}

static bool load_site_files(struct conf *conf, const char *folder, GError **error)
{
    static const char *const names[] = {"core-site.xml", "yarn-site.xml", "mapred-site.xml"};
    bool found = false;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = g_build_filename(folder, names[i], NULL);
        if (!g_file_test(path, G_FILE_TEST_EXISTS))
            continue;
        if (!conf_load(conf, path, error))
            return false;
        found = true;
    }
    return found ||
           fail(error, "%s holds no core-, yarn- or mapred-site.xml. Name a file.", folder);
}

static bool load_all(struct conf *conf, const struct conf_options *options, GError **error)
{
    for (char **path = options->files; path && *path; path++)
        if (!(g_file_test(*path, G_FILE_TEST_IS_DIR) ? load_site_files : conf_load)(conf, *path,
                                                                                    error))
            return false;
    for (char **definition = options->definitions; definition && *definition; definition++) {
        g_auto(GStrv) parts = g_strsplit(*definition, "=", 2);
        if (g_strv_length(parts) != 2 || !*g_strstrip(parts[0]))
            return fail(error, "-D '%s' is not a setting. Write -D KEY=VALUE.", *definition);
        if (!conf_set(conf, parts[0], parts[1], false))
            say("%s is final in a --conf file, so -D does not change it.", parts[0]);
    }
    return true;
}

struct conf *conf_options_load(const struct conf_options *options, GError **error)
{
    g_autoptr(Conf) conf = conf_new();
    return load_all(conf, options, error) ? g_steal_pointer(&conf) : NULL;
}
