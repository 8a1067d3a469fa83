/* The server's TCP sockets. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* Splits HOST:PORT or [IPV6]:PORT. The caller frees the host. */
bool address_split(const char *address, char **host, int *port, GError **error);

int socket_listen(const char *address, GError **error);

/* HOST:PORT as bound. The caller frees it. */
char *socket_address(int socket);

/* Who owns the other end of a connection. False if that end is not an open socket on this node. */
bool socket_peer_uid(int connection, uid_t *uid);
