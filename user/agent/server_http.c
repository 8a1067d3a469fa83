#include "agent/server_http.h"

#include "agent/server_socket.h"

#include "error.h"

#include <microhttpd.h>
#include <unistd.h>

/* No connection times out. When room runs short, the one that has been quiet longest goes, so idle
 * or slow clients cannot keep a new one out. */
enum {
    MAX_CLIENTS = 256,
    CLOSING_CLIENTS = 64, /* evicted, and not yet seen to be by the library */
    MAX_UNSENT_BYTES = 4 << 20,
    MAX_REQUEST_BYTES = 8 << 10,
};

struct http {
    GSource source;
    struct MHD_Daemon *daemon;
    char *address;
    http_handler *handler;
    void *context;
    GQueue clients; /* the longest quiet first */
    size_t unsent_bytes;
    int64_t evictions;
};

struct client {
    GList link;
    int socket;
    bool evicted, identified;
    size_t unsent_bytes;
    struct request request;
};

static void set_unsent(struct http *http, struct client *client, size_t bytes)
{
    http->unsent_bytes += bytes - client->unsent_bytes;
    client->unsent_bytes = bytes;
}

static void forget(struct http *http, struct client *client)
{
    set_unsent(http, client, 0);
    if (!client->evicted)
        g_queue_unlink(&http->clients, &client->link);
}

static void evict(struct http *http, struct client *client)
{
    forget(http, client);
    client->evicted = true;
    http->evictions++;
    shutdown(client->socket, SHUT_RDWR);
}

static void make_room_to_reply(struct http *http)
{
    for (GList *link = http->clients.head; link && http->unsent_bytes > MAX_UNSENT_BYTES;) {
        struct client *client = link->data;
        link = link->next;
        if (client->unsent_bytes)
            evict(http, client);
    }
}

static void on_connection(void *context, struct MHD_Connection *connection, void **slot,
                          enum MHD_ConnectionNotificationCode event)
{
    struct http *http = context;
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        forget(http, *slot);
        g_free(*slot);
        return;
    }
    struct client *client = *slot = g_new0(struct client, 1);
    client->link.data = client;
    client->socket =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    if (http->clients.length >= MAX_CLIENTS)
        evict(http, http->clients.head->data);
    g_queue_push_tail_link(&http->clients, &client->link);
}

static struct client *client_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static void on_sent(void *http, struct MHD_Connection *connection, G_GNUC_UNUSED void **slot,
                    G_GNUC_UNUSED enum MHD_RequestTerminationCode how)
{
    set_unsent(http, client_of(connection), 0);
}

static enum MHD_Result send_reply(struct MHD_Connection *connection, struct reply *reply)
{
    size_t length = reply->body->len;
    struct MHD_Response *response = MHD_create_response_from_buffer(
        length, g_string_free(reply->body, FALSE), MHD_RESPMEM_MUST_FREE);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, reply->type);
    enum MHD_Result result = MHD_queue_response(connection, reply->status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method,
                                  G_GNUC_UNUSED const char *version, G_GNUC_UNUSED const char *body,
                                  size_t *body_bytes, void **seen)
{
    struct http *http = context;
    struct client *client = client_of(connection);
    if (client->evicted || *body_bytes)
        return MHD_NO;
    bool reads = g_str_equal(method, "GET") || g_str_equal(method, "HEAD");
    /* The library closes a connection that is answered at the first call. */
    if (reads && !*seen) {
        *seen = client;
        return MHD_YES;
    }
    g_queue_unlink(&http->clients, &client->link);
    g_queue_push_tail_link(&http->clients, &client->link);
    if (!client->identified)
        client->request.local = socket_peer_uid(client->socket, &client->request.uid);
    client->identified = true;
    client->request.path = path;

    struct reply reply = {MHD_HTTP_OK, "text/plain; charset=utf-8", g_string_new(NULL)};
    if (reads)
        http->handler(&client->request, &reply, http->context);
    else
        reply_refuse(&reply, MHD_HTTP_NOT_IMPLEMENTED, "the agent only answers GET and HEAD.");
    make_room_to_reply(http);
    set_unsent(http, client, reply.body->len);
    return send_reply(connection, &reply);
}

static gboolean dispatch(GSource *source, G_GNUC_UNUSED GSourceFunc callback,
                         G_GNUC_UNUSED void *context)
{
    struct http *http = (struct http *)source;
    MHD_run(http->daemon);
    /* With no timeouts set, the library asks for one only when it has work left over. */
    MHD_UNSIGNED_LONG_LONG wait_ms;
    g_source_set_ready_time(source, MHD_get_timeout(http->daemon, &wait_ms) == MHD_YES ? 0 : -1);
    return G_SOURCE_CONTINUE;
}

struct http *http_start(const char *address, http_handler *handler, void *context, GError **error)
{
    int listener = socket_listen(address, error);
    if (listener < 0)
        return NULL;
    static GSourceFuncs functions = {.dispatch = dispatch};
    struct http *http = (struct http *)g_source_new(&functions, sizeof *http);
    http->address = socket_address(listener);
    http->handler = handler;
    http->context = context;
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, listener, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, MAX_CLIENTS + CLOSING_CLIENTS, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, MAX_REQUEST_BYTES, NULL},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, http},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_sent, http},
        {MHD_OPTION_END, 0, NULL},
    };
    http->daemon = MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, on_request, http,
                                    MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    if (!http->daemon) {
        fail(error, "cannot serve HTTP on %s. Check the limits on memory and open files.", address);
        http_stop(http);
        return NULL;
    }
    int events = MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    g_source_add_unix_fd(&http->source, events, G_IO_IN);
    /* Nothing recurses. This spares GLib a wake-up to take the descriptor out and put it back. */
    g_source_set_can_recurse(&http->source, TRUE);
    g_source_attach(&http->source, NULL);
    return http;
}

void http_stop(struct http *http)
{
    if (http->daemon) {
        MHD_stop_daemon(http->daemon);
        g_source_destroy(&http->source);
    }
    g_free(http->address);
    g_source_unref(&http->source);
}

const char *http_address(const struct http *http)
{
    return http->address;
}

int64_t http_evictions(const struct http *http)
{
    return http->evictions;
}

void reply_refuse(struct reply *reply, unsigned status, const char *reason)
{
    reply->status = status;
    g_string_printf(reply->body, "%s\n", reason);
}
