/* Where a container's files are, and whose they are. Paths are resolved in the agent's own view
 * of the file system, which a tenant cannot rearrange; Docker mounts them at the same paths. */
#pragma once

#include "identity/launch.h"
#include "record.h"

#include <unistd.h>

typedef int Descriptor;
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(Descriptor, close, -1)

/* The accounts besides root that may own a NodeManager's folders. NULL means yarn and hadoop. */
extern char **place_accounts;

struct place {
    struct process_id owner;
    char *work_folder, *log_folder; /* NULL until known */
    char *claimed_user;             /* as the path has it, or NULL */
    bool user_believed;             /* the NodeManager made that user's folder, for this uid */
};

/* Learns what it can of the place. Starts from a zeroed struct, and may be called again. */
void place_locate(struct place *place, const struct launch *launch, const struct record *record);
void place_clear(struct place *place);

/* Each opens with the task's rights, or returns -1. */
int place_open_work_folder(const struct place *place);
int place_open_log(const struct place *place, const char *name);

/* Opens `name` in the work folder or, if `member` is not NULL, that file within it. Follows a link
 * at `name` if it leads into the file cache of the same application or user. */
int place_open_localized(const struct place *place, const char *name, const char *member,
                         const struct record *record);
