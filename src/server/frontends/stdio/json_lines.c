#include "server/frontends/stdio/json_lines.h"

#include "common/base/os.h"
#include "host/util/file_reader.h"
#include "host/util/json_writer.h"
#include "server/core/request_parser.h"
#include "server/core/scheduler.h"
#include "server/core/thread_pool.h"

#include <sys/epoll.h>

constexpr size_t READ_SIZE = 64 << 10;
constexpr size_t MAX_UNWRITTEN_SIZE = 64 << 20;

struct pr_json_lines {
    struct pr_scheduler *scheduler;
    pr_json_line_callback *on_message;
    void *context;
    GHashTable *pending_requests; /* a set of struct pending_request */

    struct event *read_event;
    bool is_stdin_pollable;
    GString *input;        /* the incomplete last line */
    size_t scanned_size;   /* the prefix of `input` that has been searched for newlines */
    bool is_line_too_long; /* the beginning of the current line was discarded */

    struct pr_thread_pool *writer;
    size_t unwritten_size;
    bool is_stdout_broken;
};

struct pending_request {
    struct pr_json_lines *transport;
    json_t *id;
    struct pr_server_request *request;
    pr_request_callback *on_complete;
    void *context;
};

struct pending_write {
    struct pr_json_lines *transport;
    GString *line;
    bool has_failed;
};

/* A client that sends requests faster than they finish is blocked rather than rejected. */
void pr_json_lines_update_backpressure(struct pr_json_lines *transport) {
    if (transport->unwritten_size < MAX_UNWRITTEN_SIZE &&
        pr_scheduler_check_capacity(transport->scheduler, &(struct pr_error){}))
        event_add(transport->read_event,
                  transport->is_stdin_pollable ? nullptr : &(struct timeval){});
    else
        event_del(transport->read_event);
}

/* Cancelling one request can complete others, so each is looked up again before it is used. */
void pr_json_lines_cancel_requests(struct pr_json_lines *transport, const json_t *id) {
    g_autoptr(GList) candidates = g_hash_table_get_keys(transport->pending_requests);
    for (GList *link = candidates; link; link = link->next) {
        const struct pending_request *pending = link->data;
        if (g_hash_table_contains(transport->pending_requests, pending) &&
            (!id || json_equal(pending->id, id)))
            pr_request_cancel_operation(pending->request);
    }
}

static void write_line(void *context) {
    struct pending_write *pending = context;
    pending->has_failed = !pr_write_all(STDOUT_FILENO, pr_string_to_span(pending->line));
}

static void on_line_written(void *context) {
    g_autofree struct pending_write *pending = context;
    struct pr_json_lines *transport = pending->transport;
    transport->unwritten_size -= pending->line->len;
    /* No further response can be delivered, so cancel the pending requests. */
    if (pending->has_failed && !transport->is_stdout_broken) {
        transport->is_stdout_broken = true;
        pr_scheduler_begin_drain(transport->scheduler);
        pr_json_lines_cancel_requests(transport, nullptr);
    }
    g_string_free(pending->line, true);
    pr_json_lines_update_backpressure(transport);
}

void pr_json_lines_send_message(struct pr_json_lines *transport, json_t *message,
                                bool has_exact_numbers) {
    struct pending_write *pending = g_new(struct pending_write, 1);
    *pending = (struct pending_write){.transport = transport, .line = g_string_new(nullptr)};
    if (has_exact_numbers)
        pr_json_append_exact_line(pending->line, message);
    else
        pr_json_append_line(pending->line, message);
    transport->unwritten_size += pending->line->len;
    pr_thread_pool_submit_task(transport->writer, write_line, on_line_written, pending);
}

static void on_request_complete(void *context, struct pr_server_request *request, json_t *result,
                                const struct pr_error *err) {
    g_autofree struct pending_request *pending = context;
    g_hash_table_remove(pending->transport->pending_requests, pending);
    pending->on_complete(pending->context, request, result, err);
    json_decref(pending->id);
    pr_json_lines_update_backpressure(pending->transport);
}

void pr_json_lines_submit_request(struct pr_json_lines *transport, json_t *id,
                                  struct pr_server_request *request,
                                  pr_request_callback *on_complete, void *context) {
    struct pending_request *pending = g_new(struct pending_request, 1);
    *pending = (struct pending_request){.transport = transport,
                                        .id = json_incref(id),
                                        .request = request,
                                        .on_complete = on_complete,
                                        .context = context};
    g_hash_table_add(transport->pending_requests, pending);
    pr_request_submit_async(request, on_request_complete, pending);
}

static void dispatch_line(struct pr_json_lines *transport, struct pr_span line) {
    struct pr_error err;
    bool is_too_long = transport->is_line_too_long || line.size > PR_MAX_REQUEST_SIZE;
    transport->is_line_too_long = false;
    if (is_too_long)
        pr_error_set_request_too_large(&err);
    else if (strspn(line.data, " \t\r") >= line.size)
        return;
    json_auto_t *message = is_too_long ? nullptr : pr_parse_json_value(line, &err);
    transport->on_message(transport->context, transport, message, line.size, &err);
}

static void dispatch_complete_lines(struct pr_json_lines *transport) {
    GString *input = transport->input;
    size_t line_start = 0;
    for (const char *newline; (newline = memchr(input->str + transport->scanned_size, '\n',
                                                input->len - transport->scanned_size));
         line_start = transport->scanned_size) {
        size_t line_end = (size_t)(newline - input->str);
        transport->scanned_size = line_end + 1;
        dispatch_line(transport, (struct pr_span){input->str + line_start, line_end - line_start});
    }
    transport->is_line_too_long |= input->len - line_start > PR_MAX_REQUEST_SIZE;
    g_string_erase(input, 0, transport->is_line_too_long ? -1 : (gssize)line_start);
    transport->scanned_size = input->len;
}

static void on_stdin_readable(evutil_socket_t, short, void *context) {
    struct pr_json_lines *transport = context;
    char chunk[READ_SIZE];
    ssize_t size = read(STDIN_FILENO, chunk, sizeof chunk);
    bool is_eof = size == 0 || (size < 0 && errno != EINTR && errno != EAGAIN);
    if (is_eof)
        g_string_append_c(transport->input, '\n');
    else if (size > 0)
        g_string_append_len(transport->input, chunk, size);
    dispatch_complete_lines(transport);
    if (is_eof)
        pr_scheduler_begin_drain(transport->scheduler);
    pr_json_lines_update_backpressure(transport);
}

/* epoll rejects a regular file. Such a file never blocks, so a zero timeout schedules its reads. */
static bool is_stdin_pollable() {
    cleanup_fd int epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    return epoll_ctl(epoll_fd, EPOLL_CTL_ADD, STDIN_FILENO,
                     &(struct epoll_event){.events = EPOLLIN}) == 0;
}

struct pr_json_lines *pr_json_lines_new(const struct pr_server_context *server,
                                        pr_json_line_callback *on_message, void *context,
                                        struct pr_error *err) {
    bool is_pollable = is_stdin_pollable();
    struct pr_thread_pool *writer = pr_thread_pool_new(server->loop, 1, err);
    if (!writer)
        return nullptr;
    struct pr_json_lines *transport = g_new(struct pr_json_lines, 1);
    *transport = (struct pr_json_lines){
        .scheduler = server->scheduler,
        .on_message = on_message,
        .context = context,
        .pending_requests = g_hash_table_new(nullptr, nullptr),
        .read_event =
            event_new(server->loop, is_pollable ? STDIN_FILENO : -1,
                      is_pollable ? EV_READ | EV_PERSIST : 0, on_stdin_readable, transport),
        .is_stdin_pollable = is_pollable,
        .input = g_string_new(nullptr),
        .writer = writer,
    };
    pr_json_lines_update_backpressure(transport);
    return transport;
}

void pr_json_lines_free(struct pr_json_lines *transport) {
    event_free(transport->read_event);
    pr_thread_pool_free(transport->writer);
    g_hash_table_unref(transport->pending_requests);
    g_string_free(transport->input, true);
    g_free(transport);
}

bool pr_json_lines_is_idle(const struct pr_json_lines *transport) {
    return pr_thread_pool_count_pending(transport->writer) == 0;
}

bool pr_json_lines_check_output(const struct pr_json_lines *transport, struct pr_error *err) {
    if (!transport->is_stdout_broken)
        return true;
    errno = EPIPE;
    return pr_error_set_system(err, "cannot write responses to stdout");
}
