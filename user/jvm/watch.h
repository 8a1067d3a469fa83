/* Change notices for open files and folders, delivered on the default GLib main context. */
#pragma once

#include <stdint.h>

/* `name` is the folder entry that changed, or NULL: for a file, or when notices were lost. The
 * callback may add and remove watches. */
typedef void watch_callback(const char *name, void *context);

/* `events` is an inotify mask. The descriptor may be closed afterwards. NULL on failure. */
struct watch *watch_new(int fd, uint32_t events, watch_callback *callback, void *context);
void watch_free(struct watch *watch);
