/* The path of a request to the agent. Nothing is sent or served. */
#include "agent/server.c" // NOLINT(bugprone-suspicious-include)
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *path = fuzz_text(data, size);
    g_assert(pid_after(path, "/tasks/") >= 0 && pid_after(path, "/tree/") >= 0);
    return 0;
}
