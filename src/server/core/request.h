/* request.h: the life cycle of a client's request. A frontend calls pr_request_new and
 * pr_request_parse_body, and then either pr_request_submit_async or pr_request_free. The request's
 * handler implements its operation. */
#pragma once

#include "host/supervisor/job.h"
#include "server/core/context.h"
#include "server/core/uuid.h"

#include <jansson.h>

struct pr_server_request;

/* One operation of the service. A handler sets either `render_result`, in which case the request
 * runs the job that `parse_body` built, or `start`. */
struct pr_request_handler {
    const char *name;   /* the job kind in logs, metrics and the job store */
    bool is_compat_api; /* the operation belongs to the Judge0 or SandboxFusion API */
    size_t state_size;  /* the size of the request's zero-initialized `state` */

    /* Validates the request's body and stores what the operation needs. */
    bool (*parse_body)(struct pr_server_request *request, struct pr_error *err);
    /* Returns the response for `result`, or null to run the job again. */
    json_t *(*render_result)(struct pr_server_request *request, const struct pr_result *result);
    /* Starts the operation, which eventually completes, pauses or fails `request`. */
    void (*start)(struct pr_server_request *request);
    /* Aborts an operation that `start` began. May be null. */
    void (*cancel)(struct pr_server_request *request);
    /* Returns the response for an internal error. If null, the request fails with the error. */
    json_t *(*render_internal_error)(const char *message);
    /* Releases the handler's resources, even if `parse_body` failed or never ran. May be null. */
    void (*clear_state)(struct pr_server_request *request);
};

/* The inputs and outputs of a request. Only pr_request_new allocates this struct. The request owns
 * every pointer that is not marked as borrowed, except `server` and `handler`. */
struct pr_server_request {
    const struct pr_server_context *server;
    const struct pr_request_handler *handler;
    char id[PR_UUID_SIZE];
    json_t *body;
    int64_t arrival_us;
    bool is_cancelled;

    /* The settings of the server that accepted the request. They also apply on a worker. */
    char *default_policy_name;
    struct pr_limits server_limits;
    bool is_from_store;
    char *bundle_id; /* the ID of `bundle` */
    GBytes *bundle;  /* the snapshot of a named assignment, or null */

    /* The results of parsing. */
    void *state;
    struct pr_job job; /* the request owns `job.run.args` */
    struct pr_buffer files;
    const char *callback_url;          /* borrowed from `body`; may be null */
    struct pr_server_session *session; /* set and released by server_session.c; may be null */
    bool *lock;                        /* borrowed; see struct pr_scheduler_task */

    /* The outputs besides the JSON result. Each may be null. */
    struct pr_artifacts *artifacts;
    GString *artifact_contents;
};

/* Receives the outcome of `request`, and takes ownership of `result`. `result` is null, and `err`
 * gives the cause, if the request failed or was cancelled. `request` is freed afterwards. */
typedef void pr_request_callback(void *context, struct pr_server_request *request, json_t *result,
                                 const struct pr_error *err);

/* Adds a reference to `body`, and reserves its serialized size, `body_size`, in the scheduler. */
struct pr_server_request *pr_request_new(const struct pr_server_context *server,
                                         const struct pr_request_handler *handler, json_t *body,
                                         size_t body_size);
/* Frees a request that was not submitted. `request` may be null. */
void pr_request_free(struct pr_server_request *request);

static inline void pr_request_freep(struct pr_server_request **request) {
    pr_request_free(*request);
}

#define cleanup_request [[gnu::cleanup(pr_request_freep)]]

[[nodiscard]] bool pr_request_parse_body(struct pr_server_request *request, struct pr_error *err);
/* Takes ownership of `request` and queues it. Never calls `on_complete` before returning. */
void pr_request_submit_async(struct pr_server_request *request, pr_request_callback *on_complete,
                             void *context);
/* Cancels a submitted request. Its callback is still called, immediately or later. */
void pr_request_cancel_operation(struct pr_server_request *request);

/* The remaining functions are for handlers. */

/* Reserves `size` more bytes in the scheduler until `request` is freed. */
void pr_request_reserve_bytes(struct pr_server_request *request, size_t size);
/* Takes ownership of `result`, passes it to the callback and frees `request`. */
void pr_request_send_result(struct pr_server_request *request, enum pr_verdict verdict,
                            json_t *result);
/* Like pr_request_send_result, for a `response` that asks the client for more input. */
void pr_request_send_interim_response(struct pr_server_request *request, json_t *response);
/* Reports `err` to the callback and frees `request`. */
void pr_request_send_error(struct pr_server_request *request, const struct pr_error *err);
