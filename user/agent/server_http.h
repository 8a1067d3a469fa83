/* libmicrohttpd on the GLib loop, with no thread and no timer. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

struct request {
    const char *path;
    bool local; /* the other end is a socket on this node */
    uid_t uid;  /* its owner, if local */
};

struct reply {
    unsigned status;
    const char *type;
    GString *body;
};

/* The reply starts as an empty 200 in plain text. */
typedef void http_handler(const struct request *request, struct reply *reply, void *context);

struct http *http_start(const char *address, http_handler *handler, void *context, GError **error);
void http_stop(struct http *http);
const char *http_address(const struct http *http);

/* How many connections were closed to make room for others. */
int64_t http_evictions(const struct http *http);

void reply_refuse(struct reply *reply, unsigned status, const char *reason);
