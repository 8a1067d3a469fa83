/* A JVM's hsperfdata file. */
#include "jvm/perfdata.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct jvm_reading reading;
    if (perfdata_parse(data, size, &reading))
        g_assert(reading.gc_time_ns >= 0 && reading.committed_bytes >= 0 &&
                 reading.kept_bytes <= reading.used_bytes);
    return 0;
}
