/* ports.h: listening sockets on the host's loopback interface for the ports that a job exposes.
 * port_forwarder.h forwards their connections into the sandbox's private network. */
#pragma once

#include "host/supervisor/job.h"

struct pr_port {
    int sandbox_port, host_port, listener_fd;
};

/* Listens on each of `options`, a null-terminated array that may be null. If `allow_fallback` is
 * true, a free port replaces a host port that is in use. Returns an array of `struct pr_port` that
 * closes the sockets when it is freed, or null on error. */
GArray *pr_ports_open_listeners(char *const *options, const struct pr_job *job, bool allow_fallback,
                                struct pr_error *err);
/* Parses `option`, which has the form PORT or HOSTPORT:PORT, into `port`. Opens no socket. */
[[nodiscard]] bool pr_port_parse_option(const char *option, struct pr_port *port,
                                        struct pr_error *err);
/* Appends one line with the URL of each of `ports`, which may be null, to `out`. */
void pr_ports_format_urls(GString *out, const GArray *ports);
