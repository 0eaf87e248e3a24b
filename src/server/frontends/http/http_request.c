#include "server/frontends/http/http_request.h"

#include "server/core/request_parser.h"
#include "server/core/scheduler.h"

struct pr_server_request *pr_http_create_request(const struct pr_http_exchange *exchange,
                                                 const struct pr_request_handler *handler,
                                                 struct pr_span body, struct pr_error *err) {
    const struct pr_server_context *server = exchange->services->server;
    if (!pr_scheduler_check_capacity(server->scheduler, err))
        return nullptr;
    json_auto_t *object = pr_parse_json_object(body, err);
    return object ? pr_request_new(server, handler, object, body.size) : nullptr;
}

static void on_disconnect(void *request) {
    pr_request_cancel_operation(request);
}

void pr_http_submit_request(struct pr_http_exchange *exchange, struct pr_server_request *request,
                            pr_request_callback *on_complete) {
    pr_http_set_disconnect_callback(exchange, on_disconnect, request);
    pr_request_submit_async(request, on_complete, exchange);
}
