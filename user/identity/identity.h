/* Names a task from how it was launched. Pure. */
#pragma once

#include "identity/launch.h"
#include "record.h"

/* What opens a YARN container's tree: the start of a variable, or the name of a script. */
#define YARN_VARIABLE_PREFIX "CONTAINER_ID=container_"
#define YARN_SCRIPTS "launch_container.sh", "default_container_executor.sh"

/* Sets id, kind, application_id, job_id, attempt_id and container_id. Called again as more of the
 * launch is known. */
void identity_fill(const struct launch *launch, struct record *record);
