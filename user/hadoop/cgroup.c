#include "hadoop/cgroup.h"

#include "field.h"

#include <glib.h>
#include <string.h>

/* Version 1 writes "no limit" as a number near 2^63. */
#define MAX_LIMIT_BYTES (INT64_C(1) << 60)

static int64_t read_limit_mb(const char *mount, const char *group, const char *file)
{
    g_autofree char *path = g_build_filename(mount, group, file, NULL);
    g_autofree char *text = NULL;
    gint64 bytes;
    if (!g_file_get_contents(path, &text, NULL, NULL) ||
        !g_ascii_string_to_signed(g_strchomp(text), 10, 1 << 20, MAX_LIMIT_BYTES, &bytes, NULL))
        return UNKNOWN;
    return bytes >> 20;
}

/* A line is NUMBER:CONTROLLERS:PATH, with no controllers in version 2. */
static int64_t limit_mb_of(const char *line, const char *container_id)
{
    g_auto(GStrv) parts = g_strsplit(line, ":", 3);
    char *id = g_strv_length(parts) == 3 ? strstr(parts[2], container_id) : NULL;
    if (!id)
        return UNKNOWN;
    /* Docker's group lies below the container's. */
    char *end = id + strlen(container_id);
    if (*end && *end != '/')
        return UNKNOWN;
    *end = '\0';
    if (g_str_equal(parts[1], "memory"))
        return read_limit_mb("/sys/fs/cgroup/memory", parts[2], "memory.limit_in_bytes");
    return *parts[1] ? UNKNOWN : read_limit_mb("/sys/fs/cgroup", parts[2], "memory.max");
}

int64_t cgroup_limit_mb(pid_t pid, const char *container_id)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/cgroup", pid);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return UNKNOWN;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    int64_t limit = UNKNOWN;
    for (char **line = lines; *line && !known(limit); line++)
        limit = limit_mb_of(*line, container_id);
    return limit;
}
