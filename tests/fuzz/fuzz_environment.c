/* A running process's environ or cmdline. */
#include "task/running.c" // NOLINT(bugprone-suspicious-include)
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = fuzz_text(data, size);
    const char *variable = find_variable(text, size, (char *[]){"CONTAINER_ID=container_", NULL});
    const char *script = find_script(text, size, (char *[]){"launch_container.sh", NULL});
    g_assert(!variable || variable < text + size);
    g_assert(!script || script < text + size);
    return 0;
}
