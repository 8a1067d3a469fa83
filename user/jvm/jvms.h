/* The JVMs of one tree, read through their hsperfdata files. Nothing here blocks: work that must
 * wait runs on the default GLib main context. */
#pragma once

#include "identity/launch.h"
#include "record.h"

struct jvms *jvms_new(void);
void jvms_free(struct jvms *jvms);

/* A member has just run `java`, or was found running it. */
void jvms_watch(struct jvms *jvms, const struct process_id *process);

/* Sets the record's GC and heap fields to their values so far. */
void jvms_fill(struct jvms *jvms, struct record *record);
