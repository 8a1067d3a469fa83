/* What the files that write a store share. */
#pragma once

#include "store/schema.h"
#include "store/store.h"

#define STORE_GROUP "taskmeter"

/* How long anything but the agent's loop waits for a lock. */
enum { STORE_PATIENCE_MS = 10000 };

struct store {
    sqlite3 *db;
    GArray *fields;
    sqlite3_stmt *insert;
    int64_t dropped_unexported;
};

/* Makes the missing folders of a path, for their owner and the group alone. Sets errno. */
bool private_folder_make(const char *path);

/* Makes a new file for its owner and the group alone. Returns -1 with errno set. */
int private_file_make(const char *path);
