#include "server/frontends/rest/session_routes.h"

#include "host/util/file_reader.h"
#include "host/util/json_writer.h"
#include "server/core/session_handlers.h"
#include "server/core/session_table.h"
#include "server/frontends/http/http_request.h"

/* The result contains the client's values, so its numbers are serialized without rounding. */
static void on_request_complete(void *exchange, struct pr_server_request *request, json_t *result,
                                const struct pr_error *err) {
    if (!result) {
        pr_http_send_error(exchange, err);
        return;
    }
    GString *body = g_string_new(nullptr);
    pr_json_append_exact_line(body, result);
    pr_http_send_body(exchange, request->handler == &pr_session_open_handler ? 201 : 200,
                      PR_JSON_MIME_TYPE, body);
}

static void submit_request(struct pr_http_exchange *exchange,
                           const struct pr_request_handler *handler) {
    const struct pr_session_table *table = exchange->services->server->session_table;
    struct pr_error err;
    g_autofree char *id = pr_http_copy_path_parameter(exchange);
    struct pr_span body =
        exchange->body->len > 0 ? pr_string_to_span(exchange->body) : pr_span_from_string("{}");
    cleanup_request struct pr_server_request *request =
        pr_http_create_request(exchange, handler, body, &err);
    if (request &&
        (handler == &pr_session_open_handler ||
         pr_session_table_attach_request(table, id, request, &err)) &&
        pr_request_parse_body(request, &err))
        pr_http_submit_request(exchange, TAKE_PTR(request), on_request_complete);
    else
        pr_http_send_error(exchange, &err);
}

static void handle_post_session(struct pr_http_exchange *exchange) {
    submit_request(exchange, &pr_session_open_handler);
}

static void handle_post_run(struct pr_http_exchange *exchange) {
    submit_request(exchange, &pr_session_execute_handler);
}

static void handle_post_answer(struct pr_http_exchange *exchange) {
    submit_request(exchange, &pr_session_answer_handler);
}

static void handle_post_reset(struct pr_http_exchange *exchange) {
    submit_request(exchange, &pr_session_reset_handler);
}

static void handle_delete_session(struct pr_http_exchange *exchange) {
    g_autofree char *id = pr_http_copy_path_parameter(exchange);
    struct pr_error err;
    json_t *result =
        pr_session_table_close_session(exchange->services->server->session_table, id, &err);
    pr_http_send_result(exchange, result, &err);
}

const struct pr_http_route pr_session_routes[] = {
    {.method = "POST", .pattern = "/v1/sessions", .handler = handle_post_session},
    {.method = "POST", .pattern = "/v1/sessions/*/run", .handler = handle_post_run},
    {.method = "POST", .pattern = "/v1/sessions/*/answer", .handler = handle_post_answer},
    {.method = "POST", .pattern = "/v1/sessions/*/reset", .handler = handle_post_reset},
    {.method = "DELETE", .pattern = "/v1/sessions/*", .handler = handle_delete_session},
    {},
};
