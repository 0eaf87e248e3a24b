/* listen_socket.h: opens the HTTP server's listening socket. */
#pragma once

#include "common/base/error.h"

#include <netdb.h>

struct pr_listen_socket {
    int port;                                  /* the bound port, even if 0 was requested */
    char address[NI_MAXHOST + NI_MAXSERV + 3]; /* the bound address as HOST:PORT */
};

/* Listens on `address`, the HOST:PORT value of --listen, and describes the socket in `info`.
 * Returns a non-blocking descriptor, or -1 with `err` set. An address other than loopback is an
 * error unless `allows_remote_clients` is true. */
int pr_listen_socket_open_address(const char *address, bool allows_remote_clients,
                                  struct pr_listen_socket *info, struct pr_error *err);
