/* Waiting on the default GLib main context. */
#pragma once

#include <glib-unix.h>

/* Calls `callback` whenever `fd` can be read. It must not run the main context itself. Returns the
 * id of the source. */
unsigned loop_watch_fd(int fd, int priority, GUnixFDSourceFunc callback, void *context);
