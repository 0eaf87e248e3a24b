#include "host/supervisor/ports.h"

#include <netinet/in.h>
#include <sys/socket.h>

constexpr unsigned MAX_PORT_COUNT = 16;
constexpr int MIN_SANDBOX_PORT = 1024;

bool pr_port_parse_option(const char *option, struct pr_port *port, struct pr_error *err) {
    g_auto(GStrv) parts = g_strsplit(option, ":", 2);
    guint64 host_port, sandbox_port;
    if (!*parts || !g_ascii_string_to_unsigned(parts[0], 10, 0, UINT16_MAX, &host_port, nullptr) ||
        !g_ascii_string_to_unsigned(parts[parts[1] != nullptr], 10, MIN_SANDBOX_PORT, UINT16_MAX,
                                    &sandbox_port, nullptr))
        return pr_error_set(
            err, PR_BAD_INPUT,
            "expose '%.40s': expected PORT or HOSTPORT:PORT, with a PORT from %d to %d", option,
            MIN_SANDBOX_PORT, UINT16_MAX);
    *port = (struct pr_port){
        .sandbox_port = (int)sandbox_port, .host_port = (int)host_port, .listener_fd = -1};
    return true;
}

/* Binds a listening socket to `host_port`, or to any free port if `host_port` is 0. */
static bool open_listener(struct pr_port *port, int host_port) {
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)host_port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    cleanup_fd int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(fd, (struct sockaddr *)&address, sizeof address) != 0 || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}) != 0)
        return false;
    port->host_port = ntohs(address.sin_port);
    port->listener_fd = pr_take_fd(&fd);
    return true;
}

static void close_listener(void *port) {
    pr_close_fd(&((struct pr_port *)port)->listener_fd);
}

static bool add_port(GArray *ports, const char *option, const struct pr_job *job,
                     bool allow_fallback, struct pr_error *err) {
    if (!pr_job_has_network(job))
        return pr_error_set(err, PR_BAD_INPUT,
                            "exposing a port needs a policy with a private network and "
                            "subprocesses, such as workbench");
    if (ports->len >= MAX_PORT_COUNT)
        return pr_error_set(err, PR_BAD_INPUT, "at most %u ports can be exposed", MAX_PORT_COUNT);
    struct pr_port port = {};
    if (!pr_port_parse_option(option, &port, err))
        return false;
    if (!open_listener(&port, port.host_port) && !(allow_fallback && open_listener(&port, 0)))
        return pr_error_set_errno(err, PR_BAD_INPUT, "cannot listen on 127.0.0.1:%d",
                                  port.host_port);
    g_array_append_val(ports, port);
    return true;
}

GArray *pr_ports_open_listeners(char *const *options, const struct pr_job *job, bool allow_fallback,
                                struct pr_error *err) {
    g_autoptr(GArray) ports = g_array_new(false, false, sizeof(struct pr_port));
    g_array_set_clear_func(ports, close_listener);
    for (; options && *options; options++)
        if (!add_port(ports, *options, job, allow_fallback, err))
            return nullptr;
    return g_steal_pointer(&ports);
}

void pr_ports_format_urls(GString *out, const GArray *ports) {
    for (size_t i = 0; ports && i < ports->len; i++) {
        const struct pr_port *port = &g_array_index(ports, struct pr_port, i);
        g_string_append_printf(out, "Port %d is at http://127.0.0.1:%d\n", port->sandbox_port,
                               port->host_port);
    }
}
