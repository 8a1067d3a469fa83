/* A .jhist file in either encoding, and the verdicts on its counters. */
#include "tests/fuzz/fuzz.h"
#include "verify/verdict.h"

/* libavro 1.11 loses parts of a schema that it refuses: about a kilobyte for each bad file. */
const char *__lsan_default_suppressions(void)
{
    return "leak:libavro.so";
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(History) history = history_new();
    FILE *file = fdopen(dup(fuzz_file(data, size)), "r");
    bool cut_off;
    history_add(history, file, &cut_off, NULL);
    fclose(file);

    g_autoptr(Record) record = record_new();
    record->cpu_ns = record->peak_memory_bytes = record->peak_rss_bytes = INT64_C(1) << 40;
    record->peak_vmem_bytes = record->peak_committed_heap_bytes = record->gc_time_ms = 1000;
    for (unsigned i = 0; i < history->attempts->len; i++) {
        struct verdicts verdicts;
        judge_attempt(history->attempts->pdata[i], record, &verdicts);
    }
    return 0;
}
