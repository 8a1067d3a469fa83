/* The paths in a container's arguments, script and links. */
#include "hadoop/place.c" // NOLINT(bugprone-suspicious-include)
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = fuzz_text(data, size), *user = NULL;
    struct record record = {.application_id = "application_1_0001",
                            .container_id = "container_1_0001_01_000002"};
    g_free(log_folder_in(text, "yarn.app.container.log.dir=", &record));
    g_free(match_usercache(text, IN_USERCACHE(APPCACHE FOLDER_NAME), &record, &user));
    g_assert(!user || (*user != '.' && !strchr(user, '/')));
    return 0;
}
