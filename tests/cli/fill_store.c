/* fill_store STORE: puts the records on standard input, as JSON Lines, in a store. */
#include "error.h"
#include "store/source.h"

static void keep(const void *record, void *records)
{
    g_ptr_array_add(records, record_copy(record));
}

int main(int argc, char **argv)
{
    g_assert(argc == 2);
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) records = g_ptr_array_new_with_free_func((GDestroyNotify)record_free);
    g_autoptr(GArray) fields = stored_fields(NULL);
    struct scan scan = {.fields = fields, .visit = keep, .context = records};
    g_autoptr(Store) store = store_open(argv[1], &error);
    if (store && lines_scan("/dev/stdin", &scan, &error) &&
        store_put(store, (struct record **)records->pdata, records->len, 1000, &error))
        return 0;
    say("%s", error->message);
    return 1;
}
