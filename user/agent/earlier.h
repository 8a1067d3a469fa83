/* Joins an adopted task to the record that an earlier agent stored for it when it stopped. */
#pragma once

#include "record.h"

/* Tells a record's root from every other of this boot. The caller frees it. */
char *earlier_root_name(const struct record *record);

/* Gives `record` the earlier one's key, and what that knew better. `live_roots` is the set of root
 * names of all the tasks that the agent holds: a record of one of those is no other task's. */
bool earlier_merge(struct record *record, const char *store_path, GHashTable *live_roots,
                   GError **error);
