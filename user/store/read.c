/* Reads many sources, and gives each record once.
 *
 * A record's key starts with its host, so a store that shares no host with another source is
 * streamed as it is. That is the usual fleet. All else is merged on disk. */
#include "store/merge.h"

/* Sorts stores into those that have their hosts to themselves, and the rest. */
static bool find_overlaps(const GPtrArray *paths, GPtrArray *alone, GPtrArray *overlapping,
                          GError **error)
{
    g_autoptr(GHashTable) first_store =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) overlaps = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < paths->len; i++) {
        g_autoptr(GPtrArray) hosts = database_hosts(paths->pdata[i], error);
        if (!hosts)
            return false;
        for (unsigned j = 0; j < hosts->len; j++) {
            char *other = g_hash_table_lookup(first_store, hosts->pdata[j]);
            if (other) {
                g_hash_table_add(overlaps, other);
                g_hash_table_add(overlaps, paths->pdata[i]);
            } else {
                g_hash_table_insert(first_store, g_strdup(hosts->pdata[j]), paths->pdata[i]);
            }
        }
    }
    for (unsigned i = 0; i < paths->len; i++)
        g_ptr_array_add(g_hash_table_contains(overlaps, paths->pdata[i]) ? overlapping : alone,
                        paths->pdata[i]);
    return true;
}

static bool scan_sources(const struct sources *sources, const struct scan *scan, GError **error)
{
    if (sources->exports->len > 0)
        return merge_scan(sources->stores, sources, scan, error);
    if (sources->stores->len == 1)
        return databases_scan(sources->stores, scan, error);
    g_autoptr(GPtrArray) alone = g_ptr_array_new();
    g_autoptr(GPtrArray) overlapping = g_ptr_array_new();
    return find_overlaps(sources->stores, alone, overlapping, error) &&
           databases_scan(alone, scan, error) &&
           (overlapping->len == 0 || merge_scan(overlapping, sources, scan, error));
}

struct recipient {
    store_visitor *visit;
    void *context;
};

static void give_record(const void *stored, void *context)
{
    const struct recipient *recipient = context;
    recipient->visit(stored, recipient->context);
}

bool store_read(char *const *paths, const struct store_filter *filter, store_visitor *visit,
                void *context, GError **error)
{
    static const struct store_filter everything;
    filter = filter ?: &everything;
    g_auto(Sources) sources = {0};
    g_autoptr(GArray) fields = stored_fields(filter->fields);
    struct scan scan = {filter, NULL, fields, give_record, &(struct recipient){visit, context}};
    return sources_find(paths, &sources, error) && scan_sources(&sources, &scan, error);
}
