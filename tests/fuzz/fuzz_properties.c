/* A Spark application's properties. */
#include "hadoop/job_facts.c" // NOLINT(bugprone-suspicious-include)
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = fuzz_text(data, size);
    g_autofree char *name = property_of(text, "spark.app.name");
    g_assert(!name || strlen(name) <= MAX_TEXT_BYTES);
    g_free(job_key_from_name(name));
    return 0;
}
