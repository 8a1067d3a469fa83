/* Lines: the variable, the script, the command, then the arguments. */
#include "identity/identity.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = fuzz_text(data, size);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    if (g_strv_length(lines) < 3)
        return 0;
    struct launch launch = {.variable = *lines[0] ? lines[0] : NULL,
                            .script = *lines[1] ? lines[1] : NULL,
                            .command = lines[2],
                            .arguments = lines + 3};
    g_autoptr(Record) record = record_new();
    identity_fill(&launch, record);
    g_assert(!record->id || g_utf8_validate(record->id, -1, NULL));
    /* These go into paths, patterns and URLs. */
    const char *ids[] = {record->application_id, record->job_id, record->attempt_id,
                         record->container_id};
    for (size_t i = 0; i < G_N_ELEMENTS(ids); i++)
        g_assert(!ids[i] || !ids[i][strspn(ids[i], G_CSET_a_2_z G_CSET_DIGITS "_")]);
    return 0;
}
