#include "server/frontends/rest/job_routes.h"

#include "host/util/file_reader.h"
#include "server/core/artifact_cache.h"
#include "server/core/encoding.h"
#include "server/core/grade_handler.h"
#include "server/core/run_handler.h"
#include "server/core/scheduler.h"
#include "server/frontends/http/http_request.h"
#include "server/store/job_record.h"
#include "server/store/store.h"
#include "server/store/stored_artifacts.h"
#include "server/store/worker.h"

#include <event2/event.h>

constexpr size_t MAX_IDEMPOTENCY_KEY_LENGTH = 255;
constexpr int64_t MIN_POLL_INTERVAL_US = 2000;
constexpr int64_t MAX_POLL_INTERVAL_US = 100'000;

/* An exchange whose request goes through the store. Any process may finish the job, so a
 * synchronous client is served by polling. */
struct queued_exchange {
    struct pr_http_exchange *exchange;
    char job_id[PR_UUID_SIZE];
    char *fingerprint; /* null without an idempotency key */
    bool waits_for_result, is_disconnected;
    int64_t poll_interval_us;
};

/* Returns the job that `transaction` read, or null after sending an error response. Judge0
 * submissions and stored artifacts are not visible through these routes. */
static const struct pr_stored_job *require_job(struct pr_http_exchange *exchange,
                                               const struct pr_transaction *transaction,
                                               const struct pr_error *err) {
    const struct pr_stored_job *job = pr_transaction_get_job(transaction, 0);
    if (err)
        pr_http_send_error(exchange, err);
    else if (job->state == PR_STORED_ABSENT || g_strcmp0(job->kind, PR_JOB_KIND_JUDGE0) == 0 ||
             g_strcmp0(job->kind, PR_JOB_KIND_ARTIFACT) == 0)
        pr_http_send_error_message(exchange, 404,
                                   "no such job: the ID is unknown, expired or deleted");
    else
        return job;
    return nullptr;
}

/* Sends the response for the current state of `job`. Returns false if the client should keep
 * waiting instead. */
static bool try_send_response(const struct queued_exchange *queued,
                              const struct pr_stored_job *job) {
    struct pr_http_exchange *exchange = queued->exchange;
    const struct pr_http_services *services = exchange->services;
    bool can_wait =
        !queued->is_disconnected && (!pr_scheduler_is_draining(services->server->scheduler) ||
                                     pr_worker_has_job(services->worker, queued->job_id));
    if (g_strcmp0(job->fingerprint, queued->fingerprint) != 0) {
        pr_http_send_error_message(exchange, 409,
                                   "this Idempotency-Key was used for a different request");
    } else if (!queued->waits_for_result) {
        g_autofree char *location = g_strconcat("/v1/jobs/", job->id, nullptr);
        pr_http_add_header(exchange, "Location", location);
        pr_http_send_body(exchange, 202, PR_JSON_MIME_TYPE, pr_job_record_format_json(job));
    } else if (job->result) {
        pr_http_send_body(exchange, 200, PR_JSON_MIME_TYPE,
                          g_string_append_c(g_string_new(job->result), '\n'));
    } else if (!can_wait) {
        pr_http_send_error_message(exchange, 503,
                                   "the server is shutting down; the job %s stays queued", job->id);
    } else {
        return false;
    }
    return true;
}

static void on_poll_timer(evutil_socket_t, short, void *context);

static void on_job_polled(void *context, const struct pr_transaction *transaction,
                          const struct pr_error *err) {
    struct queued_exchange *queued = context;
    const struct pr_stored_job *job = require_job(queued->exchange, transaction, err);
    if (!job || try_send_response(queued, job)) {
        g_free(queued->fingerprint);
        g_free(queued);
        return;
    }
    queued->poll_interval_us =
        CLAMP(queued->poll_interval_us * 3 / 2, MIN_POLL_INTERVAL_US, MAX_POLL_INTERVAL_US);
    event_base_once(queued->exchange->services->server->loop, -1, EV_TIMEOUT, on_poll_timer, queued,
                    &(struct timeval){.tv_usec = queued->poll_interval_us});
}

static void on_poll_timer(evutil_socket_t, short, void *context) {
    struct queued_exchange *queued = context;
    pr_store_submit_operation(queued->exchange->services->store, PR_STORE_GET, queued->job_id,
                              on_job_polled, queued);
}

static void on_disconnect(void *context) {
    struct queued_exchange *queued = context;
    queued->is_disconnected = true;
}

/* Derives the ID of `request` from `key`, so that the store detects a repeated request. Returns a
 * newly allocated fingerprint of the request's body and kind. */
static char *apply_idempotency_key(struct pr_server_request *request, const char *key) {
    guint8 digest[32];
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const guchar *)key, -1);
    g_checksum_get_digest(checksum, digest, &(gsize){sizeof digest});
    pr_uuid_format_bytes(request->id, digest);
    g_autoptr(GString) serialized = pr_json_dump_canonical(request->body);
    return pr_compute_sha256(
        pr_string_to_span(g_string_append(serialized, request->handler->name)));
}

static void enqueue_request(struct pr_http_exchange *exchange, struct pr_server_request *request,
                            const char *idempotency_key, bool waits_for_result) {
    struct queued_exchange *queued = g_new(struct queued_exchange, 1);
    *queued = (struct queued_exchange){
        .exchange = exchange,
        .fingerprint = idempotency_key ? apply_idempotency_key(request, idempotency_key) : nullptr,
        .waits_for_result = waits_for_result};
    g_strlcpy(queued->job_id, request->id, sizeof queued->job_id);
    pr_http_set_disconnect_callback(exchange, on_disconnect, queued);
    struct pr_transaction *transaction = pr_transaction_new(PR_STORE_ADD);
    pr_job_record_add_request(transaction, request)->fingerprint = g_strdup(queued->fingerprint);
    pr_store_submit_transaction(exchange->services->store, transaction, on_job_polled, queued);
    pr_worker_claim_jobs(exchange->services->worker);
}

static void on_request_complete(void *exchange, struct pr_server_request *request, json_t *result,
                                const struct pr_error *err) {
    pr_http_add_header(exchange, "X-Job-Id", request->id);
    pr_http_send_result(exchange, result, err);
}

static bool submit_job(struct pr_http_exchange *exchange, const struct pr_request_handler *handler,
                       struct pr_error *err) {
    const char *wait_parameter = pr_http_get_query_parameter(exchange, "wait");
    const char *idempotency_key = pr_http_get_header(exchange, "Idempotency-Key");
    bool waits_for_result = !wait_parameter || g_ascii_strcasecmp(wait_parameter, "true") == 0;
    if (!waits_for_result && g_ascii_strcasecmp(wait_parameter, "false") != 0)
        return pr_error_set(err, PR_BAD_INPUT, "wait: expected true or false");
    if (idempotency_key &&
        (!*idempotency_key || strlen(idempotency_key) > MAX_IDEMPOTENCY_KEY_LENGTH))
        return pr_error_set(err, PR_BAD_INPUT, "Idempotency-Key: expected 1 to %zu characters",
                            MAX_IDEMPOTENCY_KEY_LENGTH);
    cleanup_request struct pr_server_request *request =
        pr_http_create_request(exchange, handler, pr_string_to_span(exchange->body), err);
    if (!request || !pr_request_parse_body(request, err))
        return false;
    if (waits_for_result && !idempotency_key && !request->callback_url)
        pr_http_submit_request(exchange, TAKE_PTR(request), on_request_complete);
    else
        enqueue_request(exchange, request, idempotency_key, waits_for_result);
    return true;
}

static void handle_post_run(struct pr_http_exchange *exchange) {
    struct pr_error err;
    if (!submit_job(exchange, &pr_run_handler, &err))
        pr_http_send_error(exchange, &err);
}

static void handle_post_grade(struct pr_http_exchange *exchange) {
    struct pr_error err;
    if (!submit_job(exchange, &pr_grade_handler, &err))
        pr_http_send_error(exchange, &err);
}

static void on_job_read(void *exchange, const struct pr_transaction *transaction,
                        const struct pr_error *err) {
    const struct pr_stored_job *job = require_job(exchange, transaction, err);
    if (job)
        pr_http_send_body(exchange, 200, PR_JSON_MIME_TYPE, pr_job_record_format_json(job));
}

static void handle_get_job(struct pr_http_exchange *exchange) {
    g_autofree char *id = pr_http_copy_path_parameter(exchange);
    pr_store_submit_operation(exchange->services->store, PR_STORE_GET, id, on_job_read, exchange);
}

static void send_removal_response(struct pr_http_exchange *exchange, const char *id,
                                  bool was_finished) {
    pr_http_send_json(
        exchange, 200,
        json_pack("{ss ss}", "id", id, "state", was_finished ? "deleted" : "cancelled"));
}

static void on_job_removed(void *context, const struct pr_transaction *transaction,
                           const struct pr_error *err) {
    struct pr_http_exchange *exchange = context;
    const struct pr_stored_job *job = pr_transaction_get_job(transaction, 0);
    if (err || job->state == PR_STORED_ABSENT) {
        require_job(exchange, transaction, err);
        return;
    }
    pr_stored_artifacts_remove_files(exchange->services->store, job);
    pr_worker_cancel_job(exchange->services->worker, job->id);
    send_removal_response(exchange, job->id, job->state == PR_STORED_DONE);
}

static void handle_delete_job(struct pr_http_exchange *exchange) {
    g_autofree char *id = pr_http_copy_path_parameter(exchange);
    if (pr_artifact_cache_remove_job(exchange->services->server->artifact_cache, id))
        send_removal_response(exchange, id, true);
    else
        pr_store_submit_operation(exchange->services->store, PR_STORE_REMOVE, id, on_job_removed,
                                  exchange);
}

const struct pr_http_route pr_job_routes[] = {
    {.method = "POST", .pattern = "/v1/run", .handler = handle_post_run},
    {.method = "POST", .pattern = "/v1/grade", .handler = handle_post_grade},
    {.method = "GET", .pattern = "/v1/jobs/*", .handler = handle_get_job},
    {.method = "DELETE", .pattern = "/v1/jobs/*", .handler = handle_delete_job},
    {},
};
