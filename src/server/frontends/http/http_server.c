#include "server/frontends/http/http_server.h"

#include "common/base/os.h"
#include "host/util/json_writer.h"
#include "server/core/metrics.h"
#include "server/core/request_error.h"
#include "server/core/request_parser.h"
#include "server/core/scheduler.h"

#include <event2/event.h>
#include <microhttpd.h>
#include <poll.h>

constexpr unsigned MAX_CONNECTION_COUNT = 4096;
constexpr size_t MAX_TOTAL_BODY_SIZE = 256 << 20;
/* A rejected request's body is read and discarded up to this size. */
constexpr size_t MAX_DISCARDED_BODY_SIZE = 4 * PR_MAX_REQUEST_SIZE;
/* A request must arrive within REQUEST_TIMEOUT_US, plus one second for each 64 KB of its body. */
constexpr int64_t REQUEST_TIMEOUT_US = 10'000'000;
constexpr int64_t TIMEOUT_PER_BODY_BYTE_US = 16;
constexpr int64_t IDLE_TIMEOUT_US = 75'000'000;
constexpr int64_t DISCONNECT_POLL_INTERVAL_US = 200'000;
constexpr unsigned STALL_TIMEOUT_SECONDS = 90;

struct pr_http_server {
    const struct pr_http_services *services;
    pr_http_route_function *route;
    void *route_context;
    struct MHD_Daemon *daemon;
    struct event *epoll_event, *daemon_timer; /* both run the daemon */
    size_t exchange_count;
    size_t total_body_size; /* of all buffered request bodies */
};

enum connection_state {
    CONNECTION_NEW,
    CONNECTION_IDLE, /* between two requests */
    CONNECTION_RECEIVING,
    CONNECTION_HANDLING,
    CONNECTION_SUSPENDED, /* the handler has returned without sending a response */
    CONNECTION_RESPONDING,
};

struct connection {
    struct pr_http_exchange exchange; /* must be first, for get_connection */
    struct pr_http_server *server;
    struct MHD_Connection *mhd_connection;
    int socket_fd;
    enum connection_state state;
    struct event *timer;
    int64_t deadline_us;

    size_t received_size;
    pr_http_handler *handler;
    void (*on_disconnect)(void *context);
    void *disconnect_context;

    struct MHD_Response *response;
    int response_status;
    size_t response_size;
    GPtrArray *response_headers; /* alternating names and values */
};

static struct connection *get_connection(const struct pr_http_exchange *exchange) {
    return (struct connection *)exchange;
}

static struct pr_scheduler *get_scheduler(const struct connection *connection) {
    return connection->server->services->server->scheduler;
}

const char *pr_http_get_header(const struct pr_http_exchange *exchange, const char *name) {
    return MHD_lookup_connection_value(get_connection(exchange)->mhd_connection, MHD_HEADER_KIND,
                                       name);
}

const char *pr_http_get_query_parameter(const struct pr_http_exchange *exchange, const char *name) {
    return MHD_lookup_connection_value(get_connection(exchange)->mhd_connection,
                                       MHD_GET_ARGUMENT_KIND, name);
}

char *pr_http_copy_path_parameter(const struct pr_http_exchange *exchange) {
    const char *parameter = exchange->path + exchange->parameter_offset;
    return g_strndup(parameter, strcspn(parameter, "/"));
}

void pr_http_set_disconnect_callback(struct pr_http_exchange *exchange,
                                     void (*on_disconnect)(void *context), void *context) {
    struct connection *connection = get_connection(exchange);
    connection->on_disconnect = on_disconnect;
    connection->disconnect_context = context;
}

void pr_http_add_header(struct pr_http_exchange *exchange, const char *name, const char *value) {
    GPtrArray *headers = get_connection(exchange)->response_headers;
    g_ptr_array_add(headers, g_strdup(name));
    g_ptr_array_add(headers, g_strdup(value));
}

static void count_response(const struct pr_http_server *server, int status) {
    pr_metrics_increment_counter(server->services->server->metrics,
                                 "proctor_http_responses_total{status=\"%d\"}", status);
}

void pr_http_send_body(struct pr_http_exchange *exchange, int status, const char *mime_type,
                       GString *body) {
    struct connection *connection = get_connection(exchange);
    size_t size = body ? body->len : 0;
    connection->response_status = status;
    connection->response_size = size;
    pr_scheduler_reserve_bytes(get_scheduler(connection), size);
    connection->response = MHD_create_response_from_buffer_with_free_callback(
        size, body ? g_string_free(body, false) : nullptr, g_free);
    if (!connection->response)
        g_error("out of memory while creating an HTTP response");
    pr_http_add_header(exchange, "Content-Type", mime_type);
    pr_http_add_header(exchange, "X-Content-Type-Options", "nosniff");
    if (status == MHD_HTTP_SERVICE_UNAVAILABLE)
        pr_http_add_header(exchange, "Retry-After", "1");
    if (pr_scheduler_is_draining(get_scheduler(connection)))
        pr_http_add_header(exchange, "Connection", "close");
    const GPtrArray *headers = connection->response_headers;
    for (size_t i = 0; i < headers->len; i += 2)
        MHD_add_response_header(connection->response, headers->pdata[i], headers->pdata[i + 1]);
    count_response(connection->server, status);
    connection->on_disconnect = nullptr;
    if (connection->state != CONNECTION_SUSPENDED)
        return;
    connection->state = CONNECTION_RESPONDING;
    MHD_resume_connection(connection->mhd_connection);
    event_active(connection->server->daemon_timer, 0, 0);
}

void pr_http_send_json(struct pr_http_exchange *exchange, int status, json_t *value) {
    GString *body = g_string_new(nullptr);
    pr_json_append_line(body, value);
    pr_http_send_body(exchange, status, PR_JSON_MIME_TYPE, body);
}

void pr_http_send_error_message(struct pr_http_exchange *exchange, int status, const char *format,
                                ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    pr_http_send_json(exchange, status, json_pack("{so}", "error", pr_string_to_json(message)));
}

void pr_http_send_error(struct pr_http_exchange *exchange, const struct pr_error *err) {
    pr_http_send_error_message(exchange, pr_get_http_status(err), "%s", err->message);
}

void pr_http_send_result(struct pr_http_exchange *exchange, json_t *result,
                         const struct pr_error *err) {
    if (result)
        pr_http_send_json(exchange, MHD_HTTP_OK, result);
    else
        pr_http_send_error(exchange, err);
}

static void start_timer(struct event *timer, int64_t delay_us) {
    event_add(timer, &(struct timeval){delay_us / 1'000'000, delay_us % 1'000'000});
}

static void set_deadline(struct connection *connection, int64_t timeout_us) {
    connection->deadline_us = pr_get_monotonic_us() + timeout_us;
    start_timer(connection->timer, timeout_us);
}

/* Writes directly to the socket, because libmicrohttpd cannot respond to an incomplete request. */
static void send_timeout_response(struct connection *connection) {
    static const char body[] = "{\"error\": \"timed out while receiving the request\"}\n";
    g_autofree char *response = g_strdup_printf(
        "HTTP/1.1 408 Request Timeout\r\nConnection: close\r\nContent-Type: " PR_JSON_MIME_TYPE
        "\r\nContent-Length: %zu\r\n\r\n%s",
        strlen(body), body);
    (void)!send(connection->socket_fd, response, strlen(response), MSG_DONTWAIT | MSG_NOSIGNAL);
    count_response(connection->server, MHD_HTTP_REQUEST_TIMEOUT);
}

static void poll_for_disconnect(struct connection *connection) {
    start_timer(connection->timer, DISCONNECT_POLL_INTERVAL_US);
    if (connection->on_disconnect &&
        poll(&(struct pollfd){.fd = connection->socket_fd, .events = POLLRDHUP}, 1, 0) > 0)
        TAKE_PTR(connection->on_disconnect)(connection->disconnect_context);
}

static void on_connection_timer(evutil_socket_t, short, void *context) {
    struct connection *connection = context;
    if (connection->state == CONNECTION_SUSPENDED) {
        poll_for_disconnect(connection);
        return;
    }
    int64_t body_allowance_us =
        (int64_t)MIN(connection->received_size, PR_MAX_REQUEST_SIZE) * TIMEOUT_PER_BODY_BYTE_US;
    int64_t remaining_us = connection->deadline_us + body_allowance_us - pr_get_monotonic_us();
    if (remaining_us > 0) {
        start_timer(connection->timer, remaining_us);
        return;
    }
    if (connection->state == CONNECTION_NEW || connection->state == CONNECTION_RECEIVING)
        send_timeout_response(connection);
    shutdown(connection->socket_fd, SHUT_RDWR);
}

static void on_connection_event(void *context, struct MHD_Connection *mhd_connection,
                                void **socket_context, enum MHD_ConnectionNotificationCode code) {
    struct connection *connection = *socket_context;
    if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
        event_free(connection->timer);
        g_ptr_array_unref(connection->response_headers);
        g_free(connection);
        return;
    }
    struct pr_http_server *server = context;
    *socket_context = connection = g_new(struct connection, 1);
    *connection = (struct connection){
        .server = server,
        .mhd_connection = mhd_connection,
        .socket_fd =
            MHD_get_connection_info(mhd_connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
        .state = CONNECTION_NEW,
        .timer = evtimer_new(server->services->server->loop, on_connection_timer, connection),
        .response_headers = g_ptr_array_new_with_free_func(g_free),
    };
    set_deadline(connection, REQUEST_TIMEOUT_US);
}

/* Returns the connection, which libmicrohttpd passes to later callbacks as the request context. */
static void *on_request_line(void *, const char *, struct MHD_Connection *mhd_connection) {
    struct connection *connection =
        MHD_get_connection_info(mhd_connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    if (connection->state == CONNECTION_IDLE)
        set_deadline(connection, REQUEST_TIMEOUT_US);
    connection->state = CONNECTION_RECEIVING;
    return connection;
}

static void free_body(struct connection *connection) {
    connection->server->total_body_size -= connection->exchange.body->len;
    g_string_free(connection->exchange.body, true);
}

/* Leaves an empty body, because a non-null body marks an exchange as in progress. */
static void discard_body(struct connection *connection) {
    free_body(connection);
    connection->exchange.body = g_string_new(nullptr);
}

static void on_request_completed(void *, struct MHD_Connection *, void **request_context,
                                 enum MHD_RequestTerminationCode) {
    struct connection *connection = *request_context;
    if (!connection || !connection->exchange.body)
        return;
    free_body(connection);
    connection->exchange = (struct pr_http_exchange){};
    connection->on_disconnect = nullptr;
    g_clear_pointer(&connection->response, MHD_destroy_response);
    g_ptr_array_set_size(connection->response_headers, 0);
    pr_scheduler_release_bytes(get_scheduler(connection), connection->response_size);
    connection->received_size = connection->response_size = 0;
    connection->state = CONNECTION_IDLE;
    connection->server->exchange_count--;
    set_deadline(connection, IDLE_TIMEOUT_US);
}

static enum MHD_Result queue_response(struct connection *connection) {
    connection->state = CONNECTION_RESPONDING;
    /* A client that does not read its response must not delay a shutdown for long. */
    set_deadline(connection, pr_scheduler_is_draining(get_scheduler(connection))
                                 ? REQUEST_TIMEOUT_US
                                 : IDLE_TIMEOUT_US);
    return MHD_queue_response(connection->mhd_connection, (unsigned)connection->response_status,
                              connection->response);
}

static void reject_large_request(struct connection *connection) {
    struct pr_error err;
    pr_error_set_request_too_large(&err);
    pr_http_send_error(&connection->exchange, &err);
}

/* A client that is still sending would miss an early response. A rejection is therefore deferred
 * until the body has been read, unless the body is huge or the client sent an Expect header. */
static enum MHD_Result handle_headers(struct connection *connection, const char *method,
                                      const char *path) {
    struct pr_http_server *server = connection->server;
    struct pr_http_exchange *exchange = &connection->exchange;
    *exchange = (struct pr_http_exchange){.services = server->services,
                                          .method = method,
                                          .path = path,
                                          .body = g_string_new(nullptr)};
    server->exchange_count++;
    guint64 content_length = g_ascii_strtoull(
        pr_span_from_string(pr_http_get_header(exchange, "Content-Length")).data, nullptr, 10);
    connection->handler = server->route(server->route_context, exchange);
    if (connection->handler && content_length > PR_MAX_REQUEST_SIZE)
        reject_large_request(connection);
    return connection->response && (content_length > MAX_DISCARDED_BODY_SIZE ||
                                    pr_http_get_header(exchange, "Expect"))
               ? queue_response(connection)
               : MHD_YES;
}

static void handle_body_chunk(struct connection *connection, struct pr_span chunk) {
    connection->received_size += chunk.size;
    if (!connection->response && connection->received_size > PR_MAX_REQUEST_SIZE)
        reject_large_request(connection);
    if (!connection->response && connection->server->total_body_size > MAX_TOTAL_BODY_SIZE)
        pr_http_send_error_message(&connection->exchange, MHD_HTTP_SERVICE_UNAVAILABLE,
                                   "concurrent request bodies exceed the limit of %zu MB",
                                   MAX_TOTAL_BODY_SIZE >> 20);
    if (connection->response) {
        discard_body(connection);
        return;
    }
    g_string_append_len(connection->exchange.body, chunk.data, (gssize)chunk.size);
    connection->server->total_body_size += chunk.size;
}

/* libmicrohttpd calls this for the headers, for each chunk of the body, at the end of the body, and
 * again when a suspended connection resumes. */
static enum MHD_Result on_request_data(void *, struct MHD_Connection *mhd_connection,
                                       const char *path, const char *method, const char *,
                                       const char *chunk, size_t *chunk_size,
                                       void **request_context) {
    struct connection *connection = *request_context;
    if (!connection->exchange.body)
        return handle_headers(connection, method, path);
    if (*chunk_size > 0) {
        handle_body_chunk(connection, (struct pr_span){chunk, *chunk_size});
        *chunk_size = 0;
        return MHD_YES;
    }
    if (!connection->response) {
        connection->state = CONNECTION_HANDLING;
        connection->handler(&connection->exchange);
        discard_body(connection);
    }
    if (connection->response)
        return queue_response(connection);
    connection->state = CONNECTION_SUSPENDED;
    MHD_suspend_connection(mhd_connection);
    start_timer(connection->timer, DISCONNECT_POLL_INTERVAL_US);
    return MHD_YES;
}

static void on_daemon_ready(evutil_socket_t, short, void *context) {
    struct pr_http_server *server = context;
    MHD_run(server->daemon);
    MHD_UNSIGNED_LONG_LONG timeout_ms;
    if (MHD_get_timeout(server->daemon, &timeout_ms) == MHD_YES)
        start_timer(server->daemon_timer, (int64_t)timeout_ms * 1000);
}

struct pr_http_server *pr_http_server_new(const struct pr_http_services *services, int listen_fd,
                                          pr_http_route_function *route, void *route_context,
                                          struct pr_error *err) {
    g_autofree struct pr_http_server *server = g_new(struct pr_http_server, 1);
    *server = (struct pr_http_server){
        .services = services, .route = route, .route_context = route_context};
    server->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, nullptr, nullptr, on_request_data, server,
        MHD_OPTION_LISTEN_SOCKET, listen_fd, MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTION_COUNT,
        MHD_OPTION_CONNECTION_TIMEOUT, STALL_TIMEOUT_SECONDS, MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection_event, server, MHD_OPTION_URI_LOG_CALLBACK,
        on_request_line, server, MHD_OPTION_NOTIFY_COMPLETED, on_request_completed, server,
        MHD_OPTION_END);
    if (!server->daemon) {
        pr_error_set_system(err, "cannot start the HTTP server");
        return nullptr;
    }
    struct event_base *loop = services->server->loop;
    int epoll_fd = MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    server->epoll_event = event_new(loop, epoll_fd, EV_READ | EV_PERSIST, on_daemon_ready, server);
    server->daemon_timer = evtimer_new(loop, on_daemon_ready, server);
    event_add(server->epoll_event, nullptr);
    event_active(server->daemon_timer, 0, 0);
    return g_steal_pointer(&server);
}

void pr_http_server_free(struct pr_http_server *server) {
    event_free(server->epoll_event);
    MHD_stop_daemon(server->daemon);
    event_free(server->daemon_timer);
    g_free(server);
}

void pr_http_server_stop_listening(struct pr_http_server *server) {
    int listen_fd = MHD_quiesce_daemon(server->daemon);
    pr_close_fd(&listen_fd);
}

bool pr_http_server_is_idle(const struct pr_http_server *server) {
    return server->exchange_count == 0;
}
