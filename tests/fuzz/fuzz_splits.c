/* A job.splitmetainfo. */
#include "hadoop/splits.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) lengths = splits_parse(data, size, "splits", &error);
    g_assert(!lengths != !error);
    for (unsigned i = 0; lengths && i < lengths->len; i++)
        g_assert(g_array_index(lengths, int64_t, i) >= 0);
    return 0;
}
