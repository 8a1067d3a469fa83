/* Asks this node's NodeManager about a container. The address is the operator's, never a task's. */
#pragma once

#include "record.h"

struct nodemanager_options {
    char *url; /* NULL: from yarn-site.xml, if there is one; "none": never ask */
    char *ca_file, *certificate_file, *key_file, *keytab;
    gboolean kerberos;
};

extern struct nodemanager_options nodemanager_options;

/* Checks and sets the URL: a GOptionArgFunc. */
gboolean nodemanager_set_url(const char *option, const char *url, void *unused, GError **error);

/* Does now what could hold up or fail the first question. */
bool nodemanager_prepare(GError **error);

struct nodemanager_answer {
    char *user; /* NULL if there was no answer, or none but end_reason */
    int64_t memory_mb, vcores, vmem_checked;
    const char *end_reason; /* set if YARN killed it for a cause that has a name */
};

typedef void nodemanager_callback(const struct nodemanager_answer *answer, void *context);

/* Returns at once: NULL if there is no NodeManager to ask. Otherwise `callback` is called once from
 * the main loop, unless the question is cancelled first. */
struct question *nodemanager_ask(const struct record *record, bool ended,
                                 nodemanager_callback *callback, void *context);
void nodemanager_cancel(struct question *question);
