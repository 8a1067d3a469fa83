#include "jvm/threads.h"

#include <glib.h>
#include <sched.h>

static char *read_cgroup_file(const char *mount, const char *group, const char *name)
{
    g_autofree char *path = g_build_filename("/sys/fs/cgroup", mount, group, name, NULL);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

/* Takes a line of /proc/PID/cgroup, split at its colons. INT64_MAX where there is no quota. */
static int64_t quota_processors(char **parts)
{
    g_auto(GStrv) controllers = g_strsplit(parts[1], ",", -1);
    g_autofree char *limit = NULL;
    if (!controllers[0]) {
        limit = read_cgroup_file(".", parts[2], "cpu.max");
    } else if (g_strv_contains((const char *const *)controllers, "cpu")) {
        g_autofree char *quota = read_cgroup_file("cpu", parts[2], "cpu.cfs_quota_us");
        if (*quota == '-')
            return INT64_MAX;
        g_autofree char *period = read_cgroup_file("cpu", parts[2], "cpu.cfs_period_us");
        limit = g_strconcat(quota, period, NULL);
    } else {
        return INT64_MAX;
    }
    char *rest;
    int64_t quota = g_ascii_strtoll(limit, &rest, 10), period = g_ascii_strtoll(rest, NULL, 10);
    return quota > 0 && period > 0 ? (quota + period - 1) / period : INT64_MAX;
}

int64_t usable_processors(pid_t pid)
{
    cpu_set_t allowed[8];
    g_autofree char *path = g_strdup_printf("/proc/%d/cgroup", pid), *groups = NULL;
    if (sched_getaffinity(pid, sizeof allowed, allowed) != 0)
        return UNKNOWN;
    int64_t processors = CPU_COUNT_S(sizeof allowed, allowed);
    g_auto(GStrv) lines =
        g_strsplit(g_file_get_contents(path, &groups, NULL, NULL) ? groups : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) parts = g_strsplit(*line, ":", 3);
        int64_t quota = g_strv_length(parts) == 3 ? quota_processors(parts) : INT64_MAX;
        processors = MIN(processors, quota);
    }
    return processors;
}

int64_t gc_threads(const struct jvm_reading *reading, int64_t processors)
{
    if (g_strcmp0(reading->collector, "Serial") == 0)
        return 1;
    if (known(reading->gc_threads_option))
        return reading->gc_threads_option;
    if (known(reading->processors_option))
        processors = reading->processors_option;
    /* ZGC and Shenandoah have rules of their own, which change between releases. */
    if (!reading->collector || reading->concurrent || !known(processors))
        return UNKNOWN;
    return processors <= 8 ? processors : 8 + (processors - 8) * 5 / 8;
}
