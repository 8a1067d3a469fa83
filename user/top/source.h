/* Asks the agent for live rows. */
#pragma once

#include "output/live.h"

struct source *source_new(const char *address, GError **error);
void source_free(struct source *source);

/* Rows of struct live_task. For a task that the call before also gave, cpu_percent covers the time
 * between the two. */
GPtrArray *source_tasks(struct source *source, GError **error);

/* Rows of struct live_process. */
GPtrArray *source_processes(struct source *source, int64_t root_pid, GError **error);

typedef struct source Source;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Source, source_free)
