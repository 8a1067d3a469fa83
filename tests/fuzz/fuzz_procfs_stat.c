/* A /proc/PID/stat, in which the process chooses its own name. */
#include "tests/fuzz/fuzz.h"
#include "verify/procfs.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = fuzz_text(data, size);
    struct proc_stat stat;
    if (procfs_parse(text, &stat))
        g_assert(memchr(stat.comm, 0, sizeof stat.comm));
    return 0;
}
