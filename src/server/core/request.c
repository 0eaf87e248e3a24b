#include "server/core/request.h"

#include "common/base/os.h"
#include "host/supervisor/artifacts.h"
#include "host/supervisor/pool.h"
#include "host/util/file_reader.h"
#include "server/core/metrics.h"
#include "server/core/request_constraints.h"
#include "server/core/request_error.h"
#include "server/core/scheduler.h"

struct private_request {
    struct pr_server_request request; /* must be first, for get_private_request */
    struct pr_scheduler_task task;
    size_t reserved_size;
    int64_t start_us; /* 0 until the scheduler starts the request */
    pr_request_callback *on_complete;
    void *context;
    max_align_t state[];
};

static struct private_request *get_private_request(struct pr_server_request *request) {
    return (struct private_request *)(void *)request;
}

struct pr_server_request *pr_request_new(const struct pr_server_context *server,
                                         const struct pr_request_handler *handler, json_t *body,
                                         size_t body_size) {
    struct private_request *private = g_malloc0(sizeof *private + handler->state_size);
    struct pr_server_request *request = &private->request;
    *request = (struct pr_server_request){
        .server = server,
        .handler = handler,
        .body = json_incref(body),
        .arrival_us = pr_get_monotonic_us(),
        .default_policy_name = g_strdup(
            pr_request_constraints_get_default_name(server->constraints, handler->is_compat_api)),
        .server_limits = *pr_request_constraints_get_limits(server->constraints),
        .state = private->state,
    };
    pr_uuid_generate_random(request->id);
    pr_request_reserve_bytes(request, body_size);
    return request;
}

void pr_request_free(struct pr_server_request *request) {
    if (!request)
        return;
    struct private_request *private = get_private_request(request);
    pr_scheduler_release_bytes(request->server->scheduler, private->reserved_size);
    if (request->handler->clear_state)
        request->handler->clear_state(request);
    json_decref(request->body);
    g_free(request->default_policy_name);
    g_free(request->bundle_id);
    g_bytes_unref(request->bundle);
    g_strfreev(request->job.run.args);
    pr_buffer_free(&request->files);
    pr_artifacts_unref(request->artifacts);
    pr_string_free(request->artifact_contents);
    g_free(private);
}

bool pr_request_parse_body(struct pr_server_request *request, struct pr_error *err) {
    return request->handler->parse_body(request, err);
}

void pr_request_reserve_bytes(struct pr_server_request *request, size_t size) {
    get_private_request(request)->reserved_size += size;
    pr_scheduler_reserve_bytes(request->server->scheduler, size);
}

/* Releases the slot of `request`, calls its callback, records `outcome` and frees `request`.
 * Cancellation overrides `outcome`, `result` and `err`. */
static void complete_request(struct pr_server_request *request, const char *outcome, json_t *result,
                             const struct pr_error *err) {
    struct private_request *private = get_private_request(request);
    const struct pr_server_context *server = request->server;
    int64_t now_us = pr_get_monotonic_us();
    int64_t start_us = private->start_us ? private->start_us : now_us;
    if (private->start_us)
        pr_scheduler_finish_task(server->scheduler, &private->task);
    struct pr_error cancellation_error;
    if (request->is_cancelled) {
        pr_request_error_set(&cancellation_error, PR_REQUEST_CONFLICT, "the job was cancelled");
        json_decref(TAKE_PTR(result));
        err = &cancellation_error;
        outcome = "cancelled";
    }
    private->on_complete(private->context, request, result, err);
    pr_metrics_record_job(server->metrics, request->id, request->handler->name, outcome,
                          start_us - request->arrival_us, now_us - start_us);
    pr_request_free(request);
}

void pr_request_send_result(struct pr_server_request *request, enum pr_verdict verdict,
                            json_t *result) {
    complete_request(request, pr_verdict_get_name(verdict), result, nullptr);
}

void pr_request_send_interim_response(struct pr_server_request *request, json_t *response) {
    complete_request(request, "paused", response, nullptr);
}

void pr_request_send_error(struct pr_server_request *request, const struct pr_error *err) {
    if (err->kind == PR_BAD_INPUT)
        complete_request(request, "refused", nullptr, err);
    else if (!request->handler->render_internal_error)
        complete_request(request, pr_verdict_get_name(PR_INTERNAL_ERROR), nullptr, err);
    else
        pr_request_send_result(request, PR_INTERNAL_ERROR,
                               request->handler->render_internal_error(err->message));
}

static void on_job_result(void *context, size_t, struct pr_result *job_result) {
    cleanup_result struct pr_result *result = job_result;
    struct pr_server_request *request = context;
    json_t *response = request->handler->render_result(request, result);
    if (response)
        pr_request_send_result(request, result->verdict, response);
    else
        pr_pool_submit_job(request->server->pool, &request->job);
}

static void start_request(void *context) {
    struct pr_server_request *request = context;
    get_private_request(request)->start_us = pr_get_monotonic_us();
    if (request->handler->start) {
        request->handler->start(request);
        return;
    }
    request->job.program.extra_files = pr_buffer_get_span(&request->files);
    request->job.cancelled = &request->is_cancelled;
    request->job.on_result = on_job_result;
    request->job.context = request;
    pr_pool_submit_job(request->server->pool, &request->job);
}

void pr_request_submit_async(struct pr_server_request *request, pr_request_callback *on_complete,
                             void *context) {
    struct private_request *private = get_private_request(request);
    private->on_complete = on_complete;
    private->context = context;
    private->task = (struct pr_scheduler_task){
        .start = start_request, .context = request, .lock = request->lock};
    pr_scheduler_enqueue_task(request->server->scheduler, &private->task);
}

void pr_request_cancel_operation(struct pr_server_request *request) {
    request->is_cancelled = true;
    if (pr_scheduler_dequeue_task(request->server->scheduler, &get_private_request(request)->task))
        complete_request(request, nullptr, nullptr, nullptr);
    else if (request->handler->cancel)
        request->handler->cancel(request);
    else
        pr_pool_check_cancellations(request->server->pool);
}
