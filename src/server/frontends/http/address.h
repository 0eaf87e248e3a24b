/* address.h: parses HOST:PORT addresses. Does no I/O. */
#pragma once

/* Splits `address`, of the form HOST[:PORT]. Returns a newly allocated copy of the host without
 * IPv6 brackets. `*port` points into `address`, or is "" if there is no port. */
char *pr_address_split_port(const char *address, const char **port);
/* Returns whether `host` is a numeric IPv4 or IPv6 loopback address. */
bool pr_address_is_loopback(const char *host);
