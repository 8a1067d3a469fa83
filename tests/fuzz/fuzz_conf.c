/* A tenant's job.xml, and each setting that is read from one. */
#include "hadoop/job_facts.c" // NOLINT(bugprone-suspicious-include)
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(Conf) conf = conf_new();
    if (!conf_load_untrusted(conf, fuzz_file(data, size), "job.xml", NULL))
        return 0;
    free_facts(facts_of(conf));
    g_free(task_options_with_heap(conf, TASK_MAP, 100, NULL));
    return 0;
}
