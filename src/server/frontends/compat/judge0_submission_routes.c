#include "server/frontends/compat/judge0_submission_routes.h"

#include "host/util/file_reader.h"
#include "server/core/request_constraints.h"
#include "server/core/request_parser.h"
#include "server/core/scheduler.h"
#include "server/frontends/compat/judge0_fields.h"
#include "server/frontends/compat/judge0_handler.h"
#include "server/frontends/compat/judge0_serializer.h"
#include "server/frontends/http/http_request.h"
#include "server/store/job_payload.h"
#include "server/store/job_record.h"
#include "server/store/store.h"
#include "server/store/worker.h"

#define NOT_UTF8_SUFFIX "cannot be converted to UTF-8, use base64_encoded=true query parameter"
#define SUBMISSION_NOT_UTF8 "some attributes for this submission " NOT_UTF8_SUFFIX
#define BATCH_NOT_UTF8 "some attributes for one or more submissions " NOT_UTF8_SUFFIX

constexpr size_t MAX_FORM_FIELD_COUNT = 100;

/* A response that is sent once its submissions are stored. */
struct pending_response {
    struct pr_http_exchange *exchange;
    json_t *body;
};

static bool is_parameter_true(const struct pr_http_exchange *exchange, const char *name) {
    return g_strcmp0(pr_http_get_query_parameter(exchange, name), "true") == 0;
}

static GPtrArray *parse_fields_parameter(const struct pr_http_exchange *exchange,
                                         struct pr_error *err) {
    return pr_judge0_parse_field_list(pr_http_get_query_parameter(exchange, "fields"), err);
}

static bool check_fields_parameter(const struct pr_http_exchange *exchange, struct pr_error *err) {
    g_autoptr(GPtrArray) field_names = parse_fields_parameter(exchange, err);
    return field_names != nullptr;
}

/* Renders `job` according to the query parameters of `exchange`, which have been checked. */
static json_t *render_submission(const struct pr_http_exchange *exchange,
                                 const struct pr_stored_job *job, json_t *body) {
    g_autoptr(GPtrArray) field_names = parse_fields_parameter(exchange, &(struct pr_error){});
    return pr_judge0_render_submission(job, body, field_names,
                                       is_parameter_true(exchange, "base64_encoded"));
}

static json_t *parse_form(const GString *body, struct pr_error *err) {
    json_auto_t *object = json_object();
    GUriParamsIter iterator;
    g_uri_params_iter_init(&iterator, body->str, (gssize)body->len, "&", G_URI_PARAMS_WWW_FORM);
    g_autoptr(GError) error = nullptr;
    for (char *name, *value; json_object_size(object) < MAX_FORM_FIELD_COUNT &&
                             g_uri_params_iter_next(&iterator, &name, &value, &error);
         g_free(name), g_free(value))
        json_object_set_new(object, name, json_string(value));
    if (!error)
        return json_incref(object);
    pr_error_set(err, PR_BAD_INPUT, "cannot parse the form body: %s", error->message);
    return nullptr;
}

/* curl labels every body as a form by default, so a body that begins with "{" is parsed as JSON. */
static json_t *parse_body(const struct pr_http_exchange *exchange, struct pr_error *err) {
    const GString *body = exchange->body;
    const char *content_type = pr_http_get_header(exchange, "Content-Type");
    bool is_form = content_type &&
                   g_str_has_prefix(content_type, "application/x-www-form-urlencoded") &&
                   body->str[strspn(body->str, " \t\r\n")] != '{';
    if (!pr_scheduler_check_capacity(exchange->services->server->scheduler, err))
        return nullptr;
    return is_form || body->len == 0 ? parse_form(body, err)
                                     : pr_parse_json_object(pr_string_to_span(body), err);
}

/* Returns a new parsed request for `submission`, or null after adding the causes to `errors`. */
static struct pr_server_request *create_request(const struct pr_http_exchange *exchange,
                                                const json_t *submission, json_t *errors) {
    const struct pr_server_context *server = exchange->services->server;
    json_auto_t *body = pr_judge0_normalize_submission(
        submission, is_parameter_true(exchange, "base64_encoded"),
        pr_request_constraints_get_limits(server->constraints), server->callback_sender, errors);
    if (json_object_size(errors) > 0)
        return nullptr;
    cleanup_request struct pr_server_request *request =
        pr_request_new(server, &pr_judge0_handler, body, exchange->body->len);
    struct pr_error err;
    if (pr_request_parse_body(request, &err))
        return TAKE_PTR(request);
    g_auto(GStrv) field_and_message = g_strsplit(err.message, ": ", 2);
    pr_judge0_add_error(errors, field_and_message[0], field_and_message[1]);
    return nullptr;
}

/* A client can read the input fields of a finished submission, so the job retains its payload. */
static struct pr_stored_job *add_submission(struct pr_transaction *transaction,
                                            const struct pr_server_request *request) {
    struct pr_stored_job *job = pr_job_record_add_request(transaction, request);
    job->retains_payload = true;
    return job;
}

/* The response does not wait for the store. Transactions run in order, so a later request to this
 * server still finds the token. */
static void on_request_complete(void *context, struct pr_server_request *request, json_t *result,
                                const struct pr_error *err) {
    struct pr_http_exchange *exchange = context;
    if (!result) {
        pr_http_send_error(exchange, err);
        return;
    }
    struct pr_store *store = exchange->services->store;
    struct pr_transaction *transaction = pr_transaction_new(PR_STORE_ADD);
    struct pr_stored_job *job = add_submission(transaction, request);
    job->result = pr_job_record_serialize_result(result);
    job->finished_ms = g_get_real_time() / 1000;
    json_t *submission = render_submission(exchange, job, request->body);
    pr_http_send_json(exchange, 201,
                      submission
                          ? submission
                          : json_pack("{ss ss}", "error", SUBMISSION_NOT_UTF8, "token", job->id));
    const char *callback_url = json_string_value(pr_json_get_field(request->body, "callback_url"));
    if (callback_url)
        pr_judge0_send_callback(request->server->callback_sender, callback_url, job, request->body);
    pr_store_submit_transaction(store, transaction, nullptr, nullptr);
}

static void on_submissions_stored(void *context, const struct pr_transaction *,
                                  const struct pr_error *err) {
    g_autofree struct pending_response *pending = context;
    json_auto_t *body = pending->body;
    if (err)
        pr_http_send_error(pending->exchange, err);
    else
        pr_http_send_json(pending->exchange, 201, json_incref(body));
}

/* Submits `transaction` and then sends `response_body`. Takes ownership of both. */
static void enqueue_submissions(struct pr_http_exchange *exchange,
                                struct pr_transaction *transaction, json_t *response_body) {
    struct pending_response pending = {exchange, response_body};
    pr_store_submit_transaction(exchange->services->store, transaction, on_submissions_stored,
                                g_memdup2(&pending, sizeof pending));
    pr_worker_claim_jobs(exchange->services->worker);
}

static void handle_post_submission(struct pr_http_exchange *exchange) {
    struct pr_error err;
    json_auto_t *submission =
        check_fields_parameter(exchange, &err) ? parse_body(exchange, &err) : nullptr;
    if (!submission) {
        pr_http_send_error(exchange, &err);
        return;
    }
    json_auto_t *errors = json_object();
    cleanup_request struct pr_server_request *request =
        create_request(exchange, submission, errors);
    if (!request) {
        pr_http_send_json(exchange, 422, json_incref(errors));
    } else if (is_parameter_true(exchange, "wait")) {
        pr_http_submit_request(exchange, TAKE_PTR(request), on_request_complete);
    } else {
        struct pr_transaction *transaction = pr_transaction_new(PR_STORE_ADD);
        add_submission(transaction, request);
        enqueue_submissions(exchange, transaction, json_pack("{ss}", "token", request->id));
    }
}

static bool check_batch_size(size_t submission_count, struct pr_error *err) {
    if (submission_count == 0)
        return pr_error_set(err, PR_BAD_INPUT,
                            "there should be at least one submission in a batch");
    return submission_count <= PR_JUDGE0_MAX_BATCH_SIZE ||
           pr_error_set(err, PR_BAD_INPUT,
                        "number of submissions in a batch should be less than or equal to %d",
                        PR_JUDGE0_MAX_BATCH_SIZE);
}

static void handle_post_batch(struct pr_http_exchange *exchange) {
    struct pr_error err;
    json_auto_t *body = parse_body(exchange, &err);
    json_t *submissions = json_object_get(body, "submissions");
    if (!body || !check_batch_size(json_array_size(submissions), &err)) {
        pr_http_send_error(exchange, &err);
        return;
    }
    struct pr_transaction *transaction = pr_transaction_new(PR_STORE_ADD);
    json_t *response_body = json_array();
    for (size_t i = 0; i < json_array_size(submissions); i++) {
        json_auto_t *errors = json_object();
        cleanup_request struct pr_server_request *request =
            create_request(exchange, json_array_get(submissions, i), errors);
        json_array_append_new(response_body, request ? json_pack("{ss}", "token", request->id)
                                                     : json_incref(errors));
        if (request)
            add_submission(transaction, request);
    }
    if (transaction->jobs->len > 0) {
        enqueue_submissions(exchange, transaction, response_body);
        return;
    }
    pr_transaction_free(transaction);
    pr_http_send_json(exchange, 422, response_body);
}

/* Returns a JSON null if `job` is not a Judge0 submission, and null if a field is not UTF-8. */
static json_t *render_stored_submission(const struct pr_http_exchange *exchange,
                                        const struct pr_stored_job *job) {
    json_auto_t *body = g_strcmp0(job->kind, PR_JOB_KIND_JUDGE0) == 0
                            ? pr_job_payload_decode_body(job->payload)
                            : nullptr;
    return body ? render_submission(exchange, job, body) : json_null();
}

static void on_submission_read(void *exchange, const struct pr_transaction *transaction,
                               const struct pr_error *err) {
    if (err) {
        pr_http_send_error(exchange, err);
        return;
    }
    json_t *submission = render_stored_submission(exchange, pr_transaction_get_job(transaction, 0));
    if (!submission)
        pr_http_send_error_message(exchange, 400, SUBMISSION_NOT_UTF8);
    else if (json_is_null(submission))
        pr_http_send_error_message(exchange, 404, "Not Found");
    else
        pr_http_send_json(exchange, 200, submission);
}

static void on_batch_read(void *exchange, const struct pr_transaction *transaction,
                          const struct pr_error *err) {
    if (err) {
        pr_http_send_error(exchange, err);
        return;
    }
    json_auto_t *submissions = json_array();
    for (size_t i = 0; i < transaction->jobs->len; i++)
        json_array_append_new(submissions, render_stored_submission(
                                               exchange, pr_transaction_get_job(transaction, i)));
    if (json_array_size(submissions) < transaction->jobs->len)
        pr_http_send_error_message(exchange, 400, BATCH_NOT_UTF8);
    else
        pr_http_send_json(exchange, 200, json_pack("{sO}", "submissions", submissions));
}

static void read_submissions(struct pr_http_exchange *exchange, char **tokens,
                             pr_transaction_callback *on_complete) {
    struct pr_error err;
    if (!check_fields_parameter(exchange, &err) || !check_batch_size(g_strv_length(tokens), &err)) {
        pr_http_send_error(exchange, &err);
        return;
    }
    struct pr_transaction *transaction = pr_transaction_new(PR_STORE_GET);
    for (; *tokens; tokens++)
        pr_transaction_add_job(transaction, *tokens);
    pr_store_submit_transaction(exchange->services->store, transaction, on_complete, exchange);
}

static void handle_get_submission(struct pr_http_exchange *exchange) {
    g_autofree char *token = pr_http_copy_path_parameter(exchange);
    read_submissions(exchange, (char *[]){token, nullptr}, on_submission_read);
}

static void handle_get_batch(struct pr_http_exchange *exchange) {
    const char *header = pr_http_get_header(exchange, "tokens");
    const char *raw_list = header ? header : pr_http_get_query_parameter(exchange, "tokens");
    g_autofree char *token_list = g_strstrip(g_strdup(raw_list ? raw_list : ""));
    for (size_t length = strlen(token_list); length > 0 && token_list[length - 1] == ','; length--)
        token_list[length - 1] = '\0';
    g_auto(GStrv) tokens = g_strsplit(token_list, ",", -1);
    read_submissions(exchange, tokens, on_batch_read);
}

/* Judge0 responds this way in its default configuration, which has no authorization token. */
static void handle_forbidden_route(struct pr_http_exchange *exchange) {
    pr_http_send_body(exchange, 403, PR_JSON_MIME_TYPE, nullptr);
}

const struct pr_http_route pr_judge0_submission_routes[] = {
    {.method = "POST",
     .pattern = "/submissions",
     .handler = handle_post_submission,
     .auth_scheme = PR_AUTH_JUDGE0},
    {.method = "GET",
     .pattern = "/submissions",
     .handler = handle_forbidden_route,
     .auth_scheme = PR_AUTH_JUDGE0},
    {.method = "POST",
     .pattern = "/submissions/batch",
     .handler = handle_post_batch,
     .auth_scheme = PR_AUTH_JUDGE0},
    {.method = "GET",
     .pattern = "/submissions/batch",
     .handler = handle_get_batch,
     .auth_scheme = PR_AUTH_JUDGE0},
    {.method = "GET",
     .pattern = "/submissions/*",
     .handler = handle_get_submission,
     .auth_scheme = PR_AUTH_JUDGE0},
    {.method = "DELETE",
     .pattern = "/submissions/*",
     .handler = handle_forbidden_route,
     .auth_scheme = PR_AUTH_JUDGE0},
    {.method = "POST",
     .pattern = "/authorize",
     .handler = handle_forbidden_route,
     .auth_scheme = PR_AUTH_JUDGE0},
    {},
};
