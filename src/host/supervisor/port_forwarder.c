#include "host/supervisor/port_forwarder.h"

#include "host/supervisor/ports.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

constexpr unsigned MAX_CONNECTION_COUNT = 128;
constexpr size_t MAX_UNSENT_SIZE = 256 << 10;

struct listener {
    struct pr_port_forwarder *forwarder;
    int sandbox_port;
    struct event *accept_event;
};

struct endpoint {
    struct connection *connection;
    struct endpoint *peer;
    struct bufferevent *stream;
    bool has_read_eof, is_shut_down;
};

struct connection {
    struct pr_port_forwarder *forwarder;
    int sandbox_port;
    struct endpoint client, server;
};

struct pr_port_forwarder {
    struct event_base *loop;
    struct pr_sandbox_process *sandbox;
    GQueue pending_connections, open_connections; /* elements are `struct connection` pointers */
    size_t listener_count;
    struct listener listeners[];
};

static void free_connection(void *pointer) {
    struct connection *connection = pointer;
    g_clear_pointer(&connection->client.stream, bufferevent_free);
    g_clear_pointer(&connection->server.stream, bufferevent_free);
    g_free(connection);
}

/* Accepts connections only below MAX_CONNECTION_COUNT. Other clients wait in the listen backlog. */
static void update_listeners(struct pr_port_forwarder *forwarder) {
    unsigned count = forwarder->pending_connections.length + forwarder->open_connections.length;
    for (size_t i = 0; i < forwarder->listener_count; i++)
        if (count < MAX_CONNECTION_COUNT)
            event_add(forwarder->listeners[i].accept_event, nullptr);
        else
            event_del(forwarder->listeners[i].accept_event);
}

static void close_connection(struct connection *connection) {
    struct pr_port_forwarder *forwarder = connection->forwarder;
    g_queue_remove(&forwarder->open_connections, connection);
    free_connection(connection);
    update_listeners(forwarder);
}

static size_t get_unsent_size(const struct endpoint *endpoint) {
    return evbuffer_get_length(bufferevent_get_output(endpoint->stream));
}

static void on_data_received(struct bufferevent *stream, void *context) {
    struct endpoint *endpoint = context;
    bufferevent_write_buffer(endpoint->peer->stream, bufferevent_get_input(stream));
    if (get_unsent_size(endpoint->peer) > MAX_UNSENT_SIZE)
        bufferevent_disable(stream, EV_READ);
}

static void on_output_flushed(struct bufferevent *stream, void *context) {
    struct endpoint *endpoint = context;
    if (!endpoint->peer->has_read_eof) {
        bufferevent_enable(endpoint->peer->stream, EV_READ);
        return;
    }
    shutdown(bufferevent_getfd(stream), SHUT_WR);
    endpoint->is_shut_down = true;
    if (endpoint->peer->is_shut_down)
        close_connection(endpoint->connection);
}

static void on_stream_event(struct bufferevent *, short events, void *context) {
    struct endpoint *endpoint = context;
    endpoint->has_read_eof |= (events & BEV_EVENT_EOF) != 0;
    if (events & BEV_EVENT_ERROR)
        close_connection(endpoint->connection);
    else if (endpoint->has_read_eof && get_unsent_size(endpoint->peer) == 0)
        on_output_flushed(endpoint->peer->stream, endpoint->peer);
}

static void open_endpoint(struct connection *connection, struct endpoint *endpoint,
                          struct endpoint *peer, int socket_fd) {
    *endpoint = (struct endpoint){
        .connection = connection,
        .peer = peer,
        .stream =
            bufferevent_socket_new(connection->forwarder->loop, socket_fd, BEV_OPT_CLOSE_ON_FREE),
    };
    setsockopt(socket_fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    bufferevent_setcb(endpoint->stream, on_data_received, on_output_flushed, on_stream_event,
                      endpoint);
}

void pr_port_forwarder_connect_client(struct pr_port_forwarder *forwarder, int socket_fd) {
    struct connection *connection = g_queue_pop_head(&forwarder->pending_connections);
    if (!connection) {
        pr_close_fd(&socket_fd);
        return;
    }
    g_queue_push_tail(&forwarder->open_connections, connection);
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)connection->sandbox_port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    if (socket_fd < 0 || (connect(socket_fd, (struct sockaddr *)&address, sizeof address) != 0 &&
                          errno != EINPROGRESS)) {
        pr_close_fd(&socket_fd);
        close_connection(connection);
        return;
    }
    open_endpoint(connection, &connection->server, &connection->client, socket_fd);
    bufferevent_enable(connection->server.stream, EV_READ);
    bufferevent_enable(connection->client.stream, EV_READ);
}

static void accept_client(int listener_fd, short, void *context) {
    struct listener *listener = context;
    struct pr_port_forwarder *forwarder = listener->forwarder;
    int socket_fd = accept4(listener_fd, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (socket_fd < 0)
        return;
    struct connection *connection = g_new(struct connection, 1);
    *connection =
        (struct connection){.forwarder = forwarder, .sandbox_port = listener->sandbox_port};
    open_endpoint(connection, &connection->client, &connection->server, socket_fd);
    g_queue_push_tail(&forwarder->pending_connections, connection);
    pr_sandbox_process_send_signal(forwarder->sandbox, PR_MONITOR_CREATE_SOCKET);
    update_listeners(forwarder);
}

struct pr_port_forwarder *pr_port_forwarder_new(struct event_base *loop, const GArray *ports,
                                                struct pr_sandbox_process *sandbox) {
    struct pr_port_forwarder *forwarder =
        g_malloc(sizeof *forwarder + ports->len * sizeof(struct listener));
    *forwarder =
        (struct pr_port_forwarder){.loop = loop, .sandbox = sandbox, .listener_count = ports->len};
    for (size_t i = 0; i < ports->len; i++) {
        const struct pr_port *port = &g_array_index(ports, struct pr_port, i);
        struct listener *listener = &forwarder->listeners[i];
        *listener = (struct listener){
            .forwarder = forwarder,
            .sandbox_port = port->sandbox_port,
            .accept_event =
                event_new(loop, port->listener_fd, EV_READ | EV_PERSIST, accept_client, listener),
        };
    }
    update_listeners(forwarder);
    return forwarder;
}

void pr_port_forwarder_free(struct pr_port_forwarder *forwarder) {
    if (!forwarder)
        return;
    for (size_t i = 0; i < forwarder->listener_count; i++)
        event_free(forwarder->listeners[i].accept_event);
    g_queue_clear_full(&forwarder->pending_connections, free_connection);
    g_queue_clear_full(&forwarder->open_connections, free_connection);
    g_free(forwarder);
}
