#include "server/frontends/rest/status_routes.h"

#include "config.h"
#include "server/core/metrics.h"
#include "server/core/scheduler.h"
#include "server/core/session_table.h"
#include "server/store/store.h"
#include "server/store/worker.h"

static const char OPENAPI_DOCUMENT[] = {
#embed "openapi.json"
    , 0};

static void handle_get_health(struct pr_http_exchange *exchange) {
    const struct pr_http_services *services = exchange->services;
    const char *status = pr_scheduler_is_draining(services->server->scheduler) ? "draining"
                         : pr_store_is_failing(services->store)                ? "store_unavailable"
                                                                               : "ok";
    pr_http_send_json(exchange, strcmp(status, "ok") == 0 ? 200 : 503,
                      json_pack("{ss ss}", "status", status, "version", PACKAGE_VERSION));
}

static void handle_get_metrics(struct pr_http_exchange *exchange) {
    const struct pr_server_context *server = exchange->services->server;
    GString *body = g_string_new(nullptr);
    pr_metrics_append_series(body, server->metrics);
    pr_metrics_append_gauge(body, "proctor_jobs_running", "Jobs running in this process",
                            pr_scheduler_get_running_count(server->scheduler));
    pr_metrics_append_gauge(body, "proctor_jobs_waiting", "Jobs waiting for a slot in this process",
                            pr_scheduler_get_waiting_count(server->scheduler));
    pr_metrics_append_gauge(body, "proctor_sessions", "Open sessions",
                            pr_session_table_get_count(server->session_table));
    pr_metrics_append_gauge(body, "proctor_slots", "Maximum concurrent jobs in this process",
                            pr_scheduler_get_slot_count(server->scheduler));
    pr_metrics_append_gauge(body, "proctor_queue_length", "Unfinished jobs in the store",
                            pr_worker_get_queue_length(exchange->services->worker));
    pr_http_send_body(exchange, 200, "text/plain; version=0.0.4", body);
}

static void handle_get_openapi(struct pr_http_exchange *exchange) {
    GString *body = g_string_new(OPENAPI_DOCUMENT);
    g_string_replace(body, "@VERSION@", PACKAGE_VERSION, 1);
    pr_http_send_body(exchange, 200, PR_JSON_MIME_TYPE, body);
}

const struct pr_http_route pr_status_routes[] = {
    {.method = "GET",
     .pattern = "/healthz",
     .handler = handle_get_health,
     .auth_scheme = PR_AUTH_NONE},
    {.method = "GET", .pattern = "/metrics", .handler = handle_get_metrics},
    {.method = "GET", .pattern = "/openapi.json", .handler = handle_get_openapi},
    {},
};
