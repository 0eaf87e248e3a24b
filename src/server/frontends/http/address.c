#include "server/frontends/http/address.h"

#include <arpa/inet.h>
#include <glib.h>

char *pr_address_split_port(const char *address, const char **port) {
    const char *colon = strrchr(address, ':');
    bool has_port = colon && !strchr(colon, ']');
    size_t host_length = has_port ? (size_t)(colon - address) : strlen(address);
    *port = has_port ? colon + 1 : "";
    bool has_brackets = host_length >= 2 && *address == '[' && address[host_length - 1] == ']';
    return has_brackets ? g_strndup(address + 1, host_length - 2) : g_strndup(address, host_length);
}

bool pr_address_is_loopback(const char *host) {
    struct in_addr ipv4_address;
    struct in6_addr ipv6_address;
    return (inet_pton(AF_INET, host, &ipv4_address) == 1 &&
            ntohl(ipv4_address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET) ||
           (inet_pton(AF_INET6, host, &ipv6_address) == 1 && IN6_IS_ADDR_LOOPBACK(&ipv6_address));
}
