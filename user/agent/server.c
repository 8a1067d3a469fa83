/* Routes each request, and decides who may see what. */
#include "agent/server.h"

#include "agent/server_live.h"
#include "agent/server_metrics.h"
#include "error.h"

#include <grp.h>
#include <microhttpd.h>
#include <pwd.h>

#define OPERATORS_GROUP "taskmeter"
enum { MAX_TASK_SERIES = 10000 };

struct server {
    struct tracker *tracker;
    struct http *http;
    struct metrics *metrics;
    GHashTable *operators; /* the uids that see every task */
};

static int task_series;

const GOptionEntry server_options[] = {
    {"task-series", 0, 0, G_OPTION_ARG_INT, &task_series,
     "Give up to N running tasks series of their own in /metrics (default 0)", "N"},
    {0},
};

/* Read once, since a directory service may take any time to answer. */
static GHashTable *read_operators(void)
{
    GHashTable *uids = g_hash_table_new_full(g_int_hash, g_int_equal, g_free, NULL);
    g_hash_table_add(uids, g_new0(uid_t, 1));
    const struct group *group = getgrnam(OPERATORS_GROUP);
    for (char **name = group ? group->gr_mem : NULL; name && *name; name++) {
        const struct passwd *user = getpwnam(*name);
        if (user)
            g_hash_table_add(uids, g_memdup2(&user->pw_uid, sizeof user->pw_uid));
    }
    return uids;
}

/* The pid that follows `prefix`, or 0. */
static pid_t pid_after(const char *path, const char *prefix)
{
    guint64 pid = 0;
    if (g_str_has_prefix(path, prefix))
        g_ascii_string_to_unsigned(path + strlen(prefix), 10, 1, INT_MAX, &pid, NULL);
    return pid;
}

static bool route(struct server *server, const struct request *request, struct reply *reply,
                  GError **error)
{
    if (g_str_equal(request->path, "/metrics")) {
        reply->type = "text/plain; version=0.0.4; charset=utf-8";
        return metrics_write(server->metrics, http_evictions(server->http), reply->body, error);
    }
    if (!request->local) {
        reply_refuse(reply, MHD_HTTP_FORBIDDEN,
                     "only /metrics is served to a client that is not known to be on this node.");
        return true;
    }
    struct viewer viewer = {request->uid, g_hash_table_contains(server->operators, &request->uid)};
    pid_t pid;
    if (g_str_equal(request->path, "/tasks"))
        return serve_tasks(server->tracker, &viewer, reply, error);
    if ((pid = pid_after(request->path, "/tasks/")))
        return serve_processes(server->tracker, &viewer, pid, reply, error);
    if ((pid = pid_after(request->path, "/tree/")))
        return serve_tree(server->tracker, pid, reply, error);
    reply_refuse(reply, MHD_HTTP_NOT_FOUND, "no such page. Try /metrics.");
    return true;
}

static void handle(const struct request *request, struct reply *reply, void *server)
{
    g_autoptr(GError) error = NULL;
    if (!route(server, request, reply, &error))
        reply_refuse(reply, MHD_HTTP_INTERNAL_SERVER_ERROR, error->message);
}

struct server *server_start(const char *address, struct tracker *tracker,
                            const struct storage_health *storage, GError **error)
{
    if (task_series < 0 || task_series > MAX_TASK_SERIES) {
        fail(error, "--task-series is %d. Give a number from 0 to %d.", task_series,
             MAX_TASK_SERIES);
        return NULL;
    }
    g_autofree struct server *server = g_new0(struct server, 1);
    server->http = http_start(address, handle, server, error);
    if (!server->http)
        return NULL;
    server->tracker = tracker;
    server->metrics = metrics_new(tracker, storage, task_series);
    server->operators = read_operators();
    return g_steal_pointer(&server);
}

void server_stop(struct server *server)
{
    if (!server)
        return;
    http_stop(server->http);
    metrics_free(server->metrics);
    g_hash_table_unref(server->operators);
    g_free(server);
}

const char *server_address(const struct server *server)
{
    return http_address(server->http);
}

void server_count_ended(struct server *server, const struct task *task)
{
    metrics_count_ended(server->metrics, task);
}
