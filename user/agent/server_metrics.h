/* The agent's figures in Prometheus's text format. docs/metrics.md lists them. */
#pragma once

#include "agent/server.h"

struct metrics *metrics_new(struct tracker *tracker, const struct storage_health *storage,
                            unsigned max_task_series);
void metrics_free(struct metrics *metrics);
void metrics_count_ended(struct metrics *metrics, const struct task *task);
bool metrics_write(struct metrics *metrics, int64_t evicted_clients, GString *text, GError **error);
