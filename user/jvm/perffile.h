/* Catches a JVM's hsperfdata file as it appears, and holds it open so that it outlives the JVM. */
#pragma once

#include "identity/launch.h"
#include "jvm/perfdata.h"

struct perffile *perffile_new(const struct process_id *process);
void perffile_free(struct perffile *file);

/* False while there is no file, or only one that an earlier JVM with this pid left behind. */
bool perffile_read(struct perffile *file, struct jvm_reading *reading);
