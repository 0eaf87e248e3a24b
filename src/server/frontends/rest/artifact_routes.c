#include "server/frontends/rest/artifact_routes.h"

#include "host/util/mime_type.h"
#include "server/core/artifact_cache.h"
#include "server/core/artifact_handler.h"
#include "server/core/encoding.h"
#include "server/core/scheduler.h"
#include "server/core/session_table.h"
#include "server/frontends/http/http_request.h"
#include "server/store/store.h"
#include "server/store/stored_artifacts.h"

/* Returns the part of the URL path after "/artifacts/", which is empty for a listing. */
static const char *get_artifact_path(const struct pr_http_exchange *exchange) {
    const char *suffix =
        strstr(exchange->path + exchange->parameter_offset, "/artifacts") + strlen("/artifacts");
    return suffix + (*suffix == '/');
}

/* Takes ownership of `contents`. Artifacts are untrusted and share an origin with the API, so the
 * headers prevent a browser from executing or displaying them. */
static void send_artifact(struct pr_http_exchange *exchange, GString *contents) {
    const char *path = get_artifact_path(exchange);
    const char *mime_type = pr_get_mime_type(path);
    bool is_passive_media = pr_mime_type_is_raster_image(mime_type) ||
                            g_str_has_prefix(mime_type, "video/") ||
                            g_str_has_prefix(mime_type, "audio/");
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *escaped_name = g_uri_escape_string(name, nullptr, false);
    g_autofree char *disposition =
        g_strconcat("attachment; filename*=UTF-8''", escaped_name, nullptr);
    pr_http_add_header(exchange, "Content-Disposition", disposition);
    pr_http_add_header(exchange, "Content-Security-Policy", "sandbox; default-src 'none'");
    pr_http_send_body(exchange, 200, is_passive_media ? mime_type : PR_DEFAULT_MIME_TYPE, contents);
}

/* Sends `err`, or the error for an unknown artifact if `err` is null. */
static void send_lookup_error(struct pr_http_exchange *exchange, const struct pr_error *err) {
    struct pr_error not_found_error;
    pr_error_set_artifact_not_found(&not_found_error);
    pr_http_send_error(exchange, err ? err : &not_found_error);
}

static void on_request_complete(void *exchange, struct pr_server_request *request, json_t *result,
                                const struct pr_error *err) {
    if (!result || !request->artifact_contents) {
        pr_http_send_result(exchange, result, err);
        return;
    }
    json_decref(result);
    send_artifact(exchange, TAKE_PTR(request->artifact_contents));
}

/* Requests an artifact that is in this process. Exactly one of `job_id` and `session_id` is set. */
static void fetch_local_artifact(struct pr_http_exchange *exchange, const char *job_id,
                                 const char *session_id) {
    const struct pr_server_context *server = exchange->services->server;
    const char *path = get_artifact_path(exchange);
    /* json_pack fails for a path that is not UTF-8, which no artifact has. */
    json_auto_t *body = json_pack("{ss* ss*}", "job", job_id, "path", *path ? path : nullptr);
    if (!body) {
        send_lookup_error(exchange, nullptr);
        return;
    }
    struct pr_error err;
    cleanup_request struct pr_server_request *request =
        pr_scheduler_check_capacity(server->scheduler, &err)
            ? pr_request_new(server, &pr_artifact_handler, body, 0)
            : nullptr;
    if (request && (!session_id || pr_session_table_attach_request(server->session_table,
                                                                   session_id, request, &err)))
        pr_http_submit_request(exchange, TAKE_PTR(request), on_request_complete);
    else
        pr_http_send_error(exchange, &err);
}

static void handle_get_session_artifacts(struct pr_http_exchange *exchange) {
    g_autofree char *id = pr_http_copy_path_parameter(exchange);
    fetch_local_artifact(exchange, nullptr, id);
}

static void on_artifact_read(void *exchange, const struct pr_transaction *transaction,
                             const struct pr_error *err) {
    const char *encoded = pr_transaction_get_job(transaction, 0)->result;
    if (err || !encoded)
        send_lookup_error(exchange, err);
    else
        send_artifact(exchange, pr_base64_decode(pr_span_from_string(encoded)));
}

static void on_job_read(void *context, const struct pr_transaction *transaction,
                        const struct pr_error *err) {
    struct pr_http_exchange *exchange = context;
    g_autofree char *artifact_id = pr_stored_artifacts_find_id(
        pr_transaction_get_job(transaction, 0), get_artifact_path(exchange));
    if (err || !artifact_id)
        send_lookup_error(exchange, err);
    else
        pr_store_submit_operation(exchange->services->store, PR_STORE_GET, artifact_id,
                                  on_artifact_read, exchange);
}

static void handle_get_job_artifact(struct pr_http_exchange *exchange) {
    g_autofree char *id = pr_http_copy_path_parameter(exchange);
    if (pr_artifact_cache_find_job(exchange->services->server->artifact_cache, id))
        fetch_local_artifact(exchange, id, nullptr);
    else
        pr_store_submit_operation(exchange->services->store, PR_STORE_GET, id, on_job_read,
                                  exchange);
}

const struct pr_http_route pr_artifact_routes[] = {
    {.method = "GET", .pattern = "/v1/jobs/*/artifacts/**", .handler = handle_get_job_artifact},
    {.method = "GET",
     .pattern = "/v1/sessions/*/artifacts",
     .handler = handle_get_session_artifacts},
    {.method = "GET",
     .pattern = "/v1/sessions/*/artifacts/**",
     .handler = handle_get_session_artifacts},
    {},
};
