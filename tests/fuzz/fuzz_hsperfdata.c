/* A JVM's hsperfdata file. */
#include "jvm/perfdata.h"
#include "tests/fuzz/fuzz.h"

static void check(struct jvm_reading reading)
{
    g_assert(reading.gc_time_ns >= 0 && reading.committed_bytes >= 0 &&
             reading.kept_bytes <= reading.used_bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    g_autofree struct perfdata *data = perfdata_parse(bytes, size);
    if (!data)
        return 0;
    struct jvm_reading first = perfdata_reading(data);
    check(first);
    struct perfdata_span span = perfdata_span(data);
    g_assert(perfdata_update(data, bytes + span.offset));
    g_assert(perfdata_reading(data).used_bytes == first.used_bytes);
    /* The file's last bytes stand for what its owner may write there next. */
    perfdata_update(data, bytes + size - span.size);
    check(perfdata_reading(data));
    return 0;
}
