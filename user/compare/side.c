#include "compare/side.h"

#include "error.h"
#include "hadoop/end_reason.h"
#include "store/store.h"

const struct field *measure_field(int measure)
{
    static const char *const names[] = {COMPARED_FIELDS};
    static const struct field *fields[MEASURES];
    return fields[measure] ?: (fields[measure] = record_field(names[measure]));
}

static int by_name(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
    return strcmp(a, b);
}

static void add_name(GTree *names, const char *name)
{
    if (name)
        g_tree_insert(names, g_strdup(name), NULL);
}

char *names_text(GTree *names)
{
    GString *text = g_string_new(NULL);
    for (GTreeNode *node = g_tree_node_first(names); node; node = g_tree_node_next(node))
        g_string_append_printf(text, "%s%s", text->len ? ", " : "", (char *)g_tree_node_key(node));
    return g_string_free(text, text->len == 0);
}

static void free_figures(void *data)
{
    struct kind_figures *figures = data;
    g_hash_table_unref(figures->runs);
    g_tree_unref(figures->collectors);
    g_free(figures);
}

static struct kind_figures *figures_of(struct side *side, const char *kind)
{
    struct kind_figures *figures = g_tree_lookup(side->kinds, kind);
    if (figures)
        return figures;
    figures = g_new0(struct kind_figures, 1);
    figures->runs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    figures->collectors = g_tree_new_full(by_name, NULL, g_free, NULL);
    g_tree_insert(side->kinds, g_strdup(kind), figures);
    return figures;
}

static void add_record(const struct record *record, void *context)
{
    struct side *side = context;
    if (record->partial == true ||
        (record->end_reason && !g_str_equal(record->end_reason, END_FINISHED))) {
        side->left_out++;
        return;
    }
    add_name(side->users, record->user);
    struct kind_figures *figures = figures_of(side, record->kind ?: "unknown");
    add_name(figures->collectors, record->gc_collector);
    figures->crowded += has_excess_gc_threads(record);
    if (has_excess_gc_threads(record) && record->gc_threads > figures->gc_threads) {
        figures->gc_threads = record->gc_threads;
        figures->vcores = record->vcores;
    }

    const char *run_id = record->application_id ?: "";
    struct moments *run = g_hash_table_lookup(figures->runs, run_id);
    if (!run)
        g_hash_table_insert(figures->runs, g_strdup(run_id),
                            run = g_new0(struct moments, MEASURES));
    for (int measure = 0; measure < MEASURES; measure++) {
        int64_t value = FIELD_VALUE(int64_t, measure_field(measure), record);
        if (!known(value))
            continue;
        moments_add(&figures->tasks[measure], (double)value);
        moments_add(&run[measure], (double)value);
    }
}

struct moments moments_of_runs(const struct kind_figures *figures, int measure)
{
    struct moments means = {0};
    g_autoptr(GList) runs = g_hash_table_get_values(figures->runs);
    for (GList *each = runs; each; each = each->next) {
        const struct moments *run = (struct moments *)each->data + measure;
        if (run->count)
            moments_add(&means, run->mean);
    }
    return means;
}

struct side *side_read(const char *job, const char *user, char *const *stores, GError **error)
{
    g_autoptr(Side) side = g_new0(struct side, 1);
    side->job = job;
    side->kinds = g_tree_new_full(by_name, NULL, g_free, free_figures);
    side->users = g_tree_new_full(by_name, NULL, g_free, NULL);
    static const char *const fields[] = {
        COMPARED_FIELDS, "kind",         "application_id", "user",   "partial",
        "end_reason",    "gc_collector", "gc_threads",     "vcores", NULL};
    struct store_filter filter = {.job = job, .user = user, .fields = fields};
    if (!store_read(stores, &filter, add_record, side, error))
        return NULL;
    if (g_tree_nnodes(side->kinds) > 0)
        return g_steal_pointer(&side);
    if (side->left_out)
        fail(error,
             "every task of '%s' failed, was killed or was only partly seen. See "
             "`taskmeter report --job`.",
             job);
    else
        fail(error, "there is no record of the job '%s'. `taskmeter report --by job` lists jobs.",
             job);
    return NULL;
}

void side_free(struct side *side)
{
    g_tree_unref(side->kinds);
    g_tree_unref(side->users);
    g_free(side);
}
