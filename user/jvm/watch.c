#include "jvm/watch.h"

#include "loop.h"

#include <stdio.h>
#include <sys/inotify.h>
#include <unistd.h>

struct watch {
    int descriptor; /* shared by all watches on one inode */
    uint32_t events;
    watch_callback *callback;
    void *context;
};

/* One instance serves the process: a user may have only 128, and closing one takes milliseconds. */
static int inotify = -1;
static GList *watches;

static void deliver(const struct inotify_event *event)
{
    g_autoptr(GList) due = NULL;
    for (GList *each = watches; each; each = each->next) {
        struct watch *watch = each->data;
        if (event->mask & IN_Q_OVERFLOW ||
            (watch->descriptor == event->wd && watch->events & event->mask))
            due = g_list_prepend(due, watch);
    }
    for (GList *each = due; each; each = each->next) {
        struct watch *watch = each->data;
        if (g_list_find(watches, watch))
            watch->callback(event->len ? event->name : NULL, watch->context);
    }
}

static gboolean on_readable(int fd, G_GNUC_UNUSED GIOCondition condition, G_GNUC_UNUSED void *data)
{
    _Alignas(struct inotify_event) char buffer[4096];
    ssize_t size = read(fd, buffer, sizeof buffer);
    for (ssize_t at = 0; at < size;) {
        const struct inotify_event *event = (const void *)(buffer + at);
        deliver(event);
        at += sizeof *event + event->len;
    }
    return G_SOURCE_CONTINUE;
}

struct watch *watch_new(int fd, uint32_t events, watch_callback *callback, void *context)
{
    if (inotify < 0) {
        inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
        if (inotify < 0)
            return NULL;
        loop_watch_fd(inotify, G_PRIORITY_DEFAULT, on_readable, NULL);
    }
    /* inotify takes only paths, and this one leads nowhere but to the open file. */
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    int descriptor = inotify_add_watch(inotify, path, events | IN_MASK_ADD);
    if (descriptor < 0)
        return NULL;
    struct watch *watch = g_new(struct watch, 1);
    *watch = (struct watch){descriptor, events, callback, context};
    watches = g_list_prepend(watches, watch);
    return watch;
}

void watch_free(struct watch *watch)
{
    if (!watch)
        return;
    watches = g_list_remove(watches, watch);
    GList *sharer = watches;
    while (sharer && ((struct watch *)sharer->data)->descriptor != watch->descriptor)
        sharer = sharer->next;
    if (!sharer)
        inotify_rm_watch(inotify, watch->descriptor);
    g_free(watch);
}
