/* Records as JSON Lines. */
#include "output/output.h"
#include "store/source.h"
#include "tests/fuzz/fuzz.h"

static void write_again(const void *record, G_GNUC_UNUSED void *context)
{
    g_autofree char *line = output_json(record_fields, record_field_count, record);
    g_assert(line && g_str_is_ascii(line));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fuzz_file(data, size));
    struct store_filter everything = {0};
    g_autoptr(GArray) fields = stored_fields(NULL);
    lines_scan(path, &(struct scan){.filter = &everything, .fields = fields, .visit = write_again},
               NULL);
    return 0;
}
