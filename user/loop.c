#include "loop.h"

unsigned loop_watch_fd(int fd, int priority, GUnixFDSourceFunc callback, void *context)
{
    unsigned id = g_unix_fd_add_full(priority, fd, G_IO_IN, callback, context, NULL);
    /* Else GLib stops watching it during each call, and wakes itself once more to say so. */
    g_source_set_can_recurse(g_main_context_find_source_by_id(NULL, id), TRUE);
    return id;
}
