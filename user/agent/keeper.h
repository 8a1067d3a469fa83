/* Stores the records of ended tasks. The writing is done by a thread, so that a slow disk holds up
 * nothing else; a task stays in the kernel until its record is committed. */
#pragma once

#include "agent/server.h"
#include "store/store.h"

struct keeper *keeper_new(const char *store_path, const struct store_bounds *bounds,
                          GError **error);

/* Call it before the tasks' tracker is freed. */
void keeper_free(struct keeper *keeper);

/* Stores the task soon, trying for as long as it takes, and then releases it. */
void keeper_add(struct keeper *keeper, struct task *task);

/* Stores all that waits, now. */
bool keeper_flush(struct keeper *keeper, GError **error);

const struct storage_health *keeper_health(const struct keeper *keeper);
