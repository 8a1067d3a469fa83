#include "verify/judge.h"

#include "verify/procfs.h"

#include <time.h>
#include <unistd.h>

enum { RSS_COUNTERS = 3, SMALLEST_BATCH_PAGES = 32 };

struct precision precision_of_host(void)
{
    struct timespec jiffy;
    clock_getres(CLOCK_MONOTONIC_COARSE, &jiffy);
    return (struct precision){
        .tick_ns = procfs_tick_ns(),
        .jiffy_ns = jiffy.tv_nsec,
        .cpus = sysconf(_SC_NPROCESSORS_ONLN),
        .page_bytes = getpagesize(),
    };
}

int64_t cpu_tolerance(const struct precision *precision, int64_t fields, int64_t threads)
{
    /* Each field is rounded down, and a running thread's time is brought up to date each jiffy. */
    return fields * precision->tick_ns + MIN(threads, precision->cpus) * precision->jiffy_ns;
}

int64_t rss_tolerance(const struct precision *precision)
{
    /* Each CPU holds back up to a batch of each counter (lib/percpu_counter.c). */
    int64_t batch = MAX(SMALLEST_BATCH_PAGES, 2 * precision->cpus);
    return RSS_COUNTERS * batch * precision->cpus * precision->page_bytes;
}

bool comparison_exceeds(const struct comparison *comparison)
{
    return comparison->kernel > comparison->high + comparison->unread + comparison->tolerance;
}

bool comparison_agrees(const struct comparison *comparison)
{
    return known(comparison->kernel) &&
           comparison->kernel >= comparison->low - comparison->tolerance &&
           (comparison->unseen || !comparison_exceeds(comparison));
}
