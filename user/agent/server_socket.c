#include "agent/server_socket.h"

#include "error.h"

#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <unistd.h>

/* Left to itself, the kernel would hold megabytes for each client that does not read. */
enum { SEND_BUFFER_BYTES = 64 << 10 };

union endpoint {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

bool address_split(const char *address, char **host, int *port, GError **error)
{
    g_autofree char *uri = g_strconcat("http://", address, NULL);
    if (!strpbrk(address, "/@?#") && g_uri_split_network(uri, 0, NULL, host, port, NULL) &&
        **host && *port >= 0)
        return true;
    return fail(error,
                "'%s' is not HOST:PORT. Write it as 127.0.0.1:9746, 0.0.0.0:9746 or [::]:9746.",
                address);
}

int socket_listen(const char *address, GError **error)
{
    g_autofree char *host = NULL;
    int port = 0;
    if (!address_split(address, &host, &port, error))
        return -1;
    g_autofree char *service = g_strdup_printf("%d", port);
    struct addrinfo *found;
    int status = getaddrinfo(host, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (status != 0) {
        fail(error, "cannot listen on %s: %s. Give --listen an address of this node.", address,
             gai_strerror(status));
        return -1;
    }
    int listener = socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        setsockopt(listener, SOL_SOCKET, SO_SNDBUF, &(int){SEND_BUFFER_BYTES}, sizeof(int)) ||
        bind(listener, found->ai_addr, found->ai_addrlen) || listen(listener, SOMAXCONN)) {
        fail(error, "cannot listen on %s: %s. Choose another address with --listen.", address,
             g_strerror(errno));
        if (listener >= 0)
            close(listener);
        listener = -1;
    }
    freeaddrinfo(found);
    return listener;
}

char *socket_address(int socket)
{
    union endpoint bound = {0};
    socklen_t size = sizeof bound;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getsockname(socket, &bound.any, &size);
    getnameinfo(&bound.any, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    return g_strdup_printf(bound.any.sa_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}

static void describe(const union endpoint *end, __be16 *port, __be32 address[4])
{
    if (end->any.sa_family == AF_INET6) {
        *port = end->v6.sin6_port;
        memcpy(address, &end->v6.sin6_addr, sizeof end->v6.sin6_addr);
    } else {
        *port = end->v4.sin_port;
        address[0] = end->v4.sin_addr.s_addr;
    }
}

bool socket_peer_uid(int connection, uid_t *uid)
{
    union endpoint ours = {0}, theirs = {0};
    if (getsockname(connection, &ours.any, &(socklen_t){sizeof ours}) ||
        getpeername(connection, &theirs.any, &(socklen_t){sizeof theirs}))
        return false;
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 wanted;
    } query = {
        {.nlmsg_len = sizeof query,
         .nlmsg_type = SOCK_DIAG_BY_FAMILY,
         .nlmsg_flags = NLM_F_REQUEST},
        {.sdiag_family = ours.any.sa_family,
         .sdiag_protocol = IPPROTO_TCP,
         .id.idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}},
    };
    describe(&theirs, &query.wanted.id.idiag_sport, query.wanted.id.idiag_src);
    describe(&ours, &query.wanted.id.idiag_dport, query.wanted.id.idiag_dst);

    int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (kernel < 0)
        return false;
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg found;
    } answer;
    bool answered = send(kernel, &query, sizeof query, 0) == sizeof query &&
                    recv(kernel, &answer, sizeof answer, 0) == sizeof answer &&
                    answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
    close(kernel);
    /* Failing an exact match, the kernel offers a listener on the peer's port. A socket that its
     * process has closed has no inode, and passes for root's. */
    if (!answered || answer.found.idiag_state == TCP_LISTEN || !answer.found.idiag_inode)
        return false;
    *uid = answer.found.idiag_uid;
    return true;
}
