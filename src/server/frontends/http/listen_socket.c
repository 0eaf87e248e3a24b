#include "server/frontends/http/listen_socket.h"

#include "server/frontends/http/address.h"

#include <glib.h>
#include <stdio.h>
#include <sys/socket.h>

typedef struct addrinfo addrinfo_list;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(addrinfo_list, freeaddrinfo)

/* Stores the numeric form of `address` in `info`. Returns whether it is a loopback address. */
static bool describe_address(const struct sockaddr *address, socklen_t size,
                             struct pr_listen_socket *info) {
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getnameinfo(address, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(info->address, sizeof info->address, strchr(host, ':') ? "[%s]:%s" : "%s:%s", host,
             port);
    info->port = (int)g_ascii_strtoll(port, nullptr, 10);
    return pr_address_is_loopback(host);
}

/* Returns the socket addresses of HOST:PORT, or null if `address` is invalid. */
static addrinfo_list *resolve_address(const char *address) {
    const char *port;
    g_autofree char *host = pr_address_split_port(address, &port);
    const char *node = strcmp(host, "localhost") == 0 ? "127.0.0.1" : host;
    struct addrinfo hints = {.ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM};
    addrinfo_list *candidates = nullptr;
    if (!g_ascii_string_to_unsigned(port, 10, 0, G_MAXUINT16, nullptr, nullptr) ||
        getaddrinfo(*node ? node : nullptr, port, &hints, &candidates) != 0)
        return nullptr;
    return candidates;
}

int pr_listen_socket_open_address(const char *address, bool allows_remote_clients,
                                  struct pr_listen_socket *info, struct pr_error *err) {
    g_autoptr(addrinfo_list) resolved = resolve_address(address);
    if (!resolved) {
        pr_error_set(err, PR_BAD_INPUT,
                     "--listen %.80s: expected HOST:PORT, such as 127.0.0.1:2358", address);
        return -1;
    }
    if (!describe_address(resolved->ai_addr, resolved->ai_addrlen, info) &&
        !allows_remote_clients) {
        pr_error_set(err, PR_BAD_INPUT,
                     "--listen %.80s: a non-loopback address requires --token-file", address);
        return -1;
    }
    struct sockaddr_storage bound_address;
    socklen_t size = sizeof bound_address;
    cleanup_fd int fd = socket(resolved->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(fd, resolved->ai_addr, resolved->ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, (struct sockaddr *)&bound_address, &size) != 0) {
        pr_error_set_errno(err, PR_BAD_INPUT, "cannot bind --listen %.80s", address);
        return -1;
    }
    describe_address((struct sockaddr *)&bound_address, size, info);
    return pr_take_fd(&fd);
}
