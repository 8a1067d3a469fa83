/* A container's syslog, standard output or standard error. */
#include "field.h"
#include "hadoop/task_log.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = fuzz_file(data, size);
    int64_t input_bytes = task_log_input_bytes(fd);
    g_assert(!known(input_bytes) || input_bytes >= 0);
    task_log_outcome(fd);
    task_log_shows_full_heap(fd);
    return 0;
}
