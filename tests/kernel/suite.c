#include "suite.h"

#include "agent.h"

#include <errno.h>
#include <ftw.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>

struct settings settings = {.first_seed = 1};

static GArray *tests;
static gint64 test_began;
static GQueue undoings = G_QUEUE_INIT;
static char scratch[] = "/var/tmp/taskmeter-test-XXXXXX";

struct undoing {
    void *thing;
    GDestroyNotify undo;
};

void *at_end(void *thing, GDestroyNotify undo)
{
    struct undoing undoing = {thing, undo};
    g_queue_push_head(&undoings, g_memdup2(&undoing, sizeof undoing));
    return thing;
}

static int start_clock(G_GNUC_UNUSED void **state)
{
    test_began = g_get_monotonic_time();
    return 0;
}

static int undo_all(G_GNUC_UNUSED void **state)
{
    for (struct undoing *next; (next = g_queue_pop_head(&undoings)); g_free(next))
        next->undo(next->thing);
    double seconds = (double)(g_get_monotonic_time() - test_began) / G_TIME_SPAN_SECOND;
    if (seconds >= 1)
        print_message("    took %.1f s\n", seconds);
    return 0;
}

void add_test(const char *name, CMUnitTestFunction function, const void *state)
{
    struct CMUnitTest test = {name, function, start_clock, undo_all, (void *)state};
    if (!tests)
        tests = g_array_new(false, false, sizeof test);
    g_array_append_val(tests, test);
}

char *text(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    char *made = g_strdup_vprintf(format, values);
    va_end(values);
    return at_end(made, g_free);
}

char **words(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *line = g_strdup_vprintf(format, values);
    va_end(values);
    char **split;
    expect(g_shell_parse_argv(line, NULL, &split, NULL), "cannot split: %s", line);
    return at_end(split, (GDestroyNotify)g_strfreev);
}

char *read_file(const char *path)
{
    char *content;
    return g_file_get_contents(path, &content, NULL, NULL) ? at_end(content, g_free) : "";
}

void write_file(const char *path, const char *content)
{
    FILE *file = fopen(path, "we");
    expect(file && fputs(content, file) >= 0 && !fclose(file), "%s: %s", path, g_strerror(errno));
}

int64_t number_after(const char *content, const char *key)
{
    const char *found = strstr(content, key);
    return found ? g_ascii_strtoll(found + strlen(key), NULL, 10) : 0;
}

char **list_folder(const char *path)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        g_strv_builder_add(names, name);
    return at_end(g_strv_builder_end(names), (GDestroyNotify)g_strfreev);
}

const char *scratch_folder(void)
{
    return scratch;
}

char *scratch_path(const char *name)
{
    static int made;
    return text("%s/%d-%s", scratch, ++made, name);
}

/* In a mount namespace of their own, the tests start with no bpffs, and all that they mount or
 * pin goes when they do. */
static int isolate(G_GNUC_UNUSED void **state)
{
    expect(!unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL),
           "the kernel tests need root: %s", g_strerror(errno));
    /* A shell's background jobs and nohup ignore these, and workloads would inherit that. */
    signal(SIGHUP, SIG_DFL);
    signal(SIGINT, SIG_DFL);
    signal(SIGQUIT, SIG_DFL);
    while (!umount2("/sys/fs/bpf", MNT_DETACH))
        ;
    expect(g_mkdtemp_full(scratch, 0755), "%s: %s", scratch, g_strerror(errno));
    return 0;
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                        G_GNUC_UNUSED int kind, G_GNUC_UNUSED struct FTW *place)
{
    return remove(path);
}

static int clear_up(G_GNUC_UNUSED void **state)
{
    common_agent_stop();
    return nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static bool matches_any(char **patterns, const char *name)
{
    for (; patterns && *patterns; patterns++)
        if (g_pattern_match_simple(*patterns, name))
            return true;
    return false;
}

int main(int count, char **arguments)
{
    gboolean list = false;
    g_auto(GStrv) except = NULL;
    const GOptionEntry options[] = {
        {"list", 0, 0, G_OPTION_ARG_NONE, &list, "Name the tests, and run none", NULL},
        {"except", 0, 0, G_OPTION_ARG_STRING_ARRAY, &except, "Leave these out", "PATTERN"},
        {"small", 0, 0, G_OPTION_ARG_NONE, &settings.small, "Use smaller workloads", NULL},
        {"through-agent", 0, 0, G_OPTION_ARG_NONE, &settings.through_agent,
         "Measure with one agent, not with `run`", NULL},
        {"alone", 0, 0, G_OPTION_ARG_NONE, &settings.alone,
         "Also run what would disturb another taskmeter on this machine", NULL},
        {"seed", 0, 0, G_OPTION_ARG_INT, &settings.first_seed, "The first random seed", "N"},
        {"trees", 0, 0, G_OPTION_ARG_INT, &settings.trees, "How many random trees", "N"},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("[PATTERN]...");
    g_option_context_set_summary(context, "Runs the kernel tests, from the project's root.");
    g_option_context_add_main_entries(context, options, NULL);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse(context, &count, &arguments, &error)) {
        g_printerr("%s\n", error->message);
        return 2;
    }

    for (guint i = tests->len; i-- > 0;) {
        const char *name = g_array_index(tests, struct CMUnitTest, i).name;
        if ((count > 1 && !matches_any(arguments + 1, name)) || matches_any(except, name))
            g_array_remove_index(tests, i);
    }
    if (!tests->len) {
        g_printerr("No test has such a name. --list shows them.\n");
        return 2;
    }
    for (guint i = 0; list && i < tests->len; i++)
        puts(g_array_index(tests, struct CMUnitTest, i).name);
    return !list && _cmocka_run_group_tests("kernel", (struct CMUnitTest *)tests->data, tests->len,
                                            isolate, clear_up);
}
