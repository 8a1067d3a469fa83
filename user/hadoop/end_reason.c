#include "hadoop/end_reason.h"

#include <signal.h>

bool end_was_by_signal(const struct record *record)
{
    /* A shell passes on a death by signal N as status 128 + N. */
    return record->signal > 0 || (record->container_id && (record->exit_code == 128 + SIGTERM ||
                                                           record->exit_code == 128 + SIGKILL));
}

const char *end_reason_of(const struct record *record, enum log_outcome log, const char *yarn)
{
    if (!known(record->exit_code) && !known(record->signal))
        return NULL;
    bool signalled = end_was_by_signal(record);
    bool clean_exit = record->exit_code == 0 && !signalled;
    /* YARN often kills a container whose task is done, which is no loss. */
    if (log == LOG_DONE || (clean_exit && log == LOG_SILENT && !yarn))
        return END_FINISHED;
    if (record->oom_killed == 1)
        return END_KERNEL_OOM;
    if (yarn)
        return yarn;
    if (log == LOG_HEAP_EXHAUSTED)
        return END_HEAP_EXHAUSTED;
    return signalled ? END_KILLED : END_FAILED;
}
