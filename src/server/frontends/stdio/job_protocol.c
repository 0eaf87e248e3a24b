#include "server/frontends/stdio/job_protocol.h"

#include "host/util/file_reader.h"
#include "host/util/json_writer.h"
#include "server/core/artifact_handler.h"
#include "server/core/encoding.h"
#include "server/core/grade_handler.h"
#include "server/core/request_error.h"
#include "server/core/request_parser.h"
#include "server/core/run_handler.h"
#include "server/core/session_handlers.h"
#include "server/core/session_table.h"

static const struct operation {
    const char *name;
    const struct pr_request_handler *handler; /* null for the operation that closes a session */
    bool needs_session;
} operations[] = {
    {.name = "run", .handler = &pr_run_handler},
    {.name = "grade", .handler = &pr_grade_handler},
    {.name = "artifacts", .handler = &pr_artifact_handler},
    {.name = "session.artifacts", .handler = &pr_artifact_handler, .needs_session = true},
    {.name = "session.open", .handler = &pr_session_open_handler},
    {.name = "session.run", .handler = &pr_session_execute_handler, .needs_session = true},
    {.name = "session.answer", .handler = &pr_session_answer_handler, .needs_session = true},
    {.name = "session.reset", .handler = &pr_session_reset_handler, .needs_session = true},
    {.name = "session.close", .needs_session = true},
};

struct reply_context {
    struct pr_json_lines *transport;
    json_t *id; /* owned; may be null */
};

/* Sends `result`, or `err` if `result` is null. Takes ownership of `reply` and `result`. */
static void send_response(struct reply_context *reply, json_t *result, const struct pr_error *err,
                          bool has_exact_numbers) {
    json_t *response =
        result ? json_pack("{so? so}", "id", reply->id, "result", result)
               : json_pack("{so? so si}", "id", reply->id, "error", pr_string_to_json(err->message),
                           "status", pr_get_http_status(err));
    pr_json_lines_send_message(reply->transport, response, has_exact_numbers);
    g_free(reply);
}

static void on_request_complete(void *reply, struct pr_server_request *request, json_t *result,
                                const struct pr_error *err) {
    if (result && request->artifact_contents)
        pr_json_set_field(result, "base64",
                          pr_base64_encode(pr_string_to_span(request->artifact_contents)));
    send_response(reply, result, err, request->session != nullptr);
}

static const struct operation *find_operation(const json_t *message, struct pr_error *err) {
    const char *name = pr_json_get_field_span(message, "op").data;
    PR_FOR_EACH(operation, operations) {
        if (strcmp(name, operation->name) == 0)
            return operation;
    }
    pr_error_set(err, PR_BAD_INPUT,
                 "op: expected run, grade, artifacts or cancel, or session.open, .run, .answer, "
                 ".artifacts, .reset or .close");
    return nullptr;
}

/* Starts the operation in `message`. Takes ownership of `reply` only on success. */
static bool start_operation(const struct pr_server_context *server, struct reply_context *reply,
                            json_t *message, size_t size, struct pr_error *err) {
    const struct operation *operation =
        pr_check_is_object(message, err) ? find_operation(message, err) : nullptr;
    if (!operation)
        return false;
    if (pr_json_get_field(message, "callback_url"))
        return pr_error_set(err, PR_BAD_INPUT,
                            "callback_url: only the HTTP server supports callbacks");
    g_autofree char *session_id = g_strdup(pr_json_get_field_span(message, "session").data);
    if (!operation->handler) {
        json_t *result = pr_session_table_close_session(server->session_table, session_id, err);
        if (result)
            send_response(reply, result, nullptr, false);
        return result != nullptr;
    }
    json_object_del(message, "id");
    json_object_del(message, "op");
    if (operation->needs_session)
        json_object_del(message, "session");
    cleanup_request struct pr_server_request *request =
        pr_request_new(server, operation->handler, message, size);
    if ((operation->needs_session &&
         !pr_session_table_attach_request(server->session_table, session_id, request, err)) ||
        !pr_request_parse_body(request, err))
        return false;
    pr_json_lines_submit_request(reply->transport, reply->id, TAKE_PTR(request),
                                 on_request_complete, reply);
    return true;
}

void pr_job_protocol_handle_message(void *context, struct pr_json_lines *transport, json_t *message,
                                    size_t size, const struct pr_error *err) {
    json_t *id = json_object_get(message, "id");
    if (id && strcmp(pr_json_get_field_span(message, "op").data, "cancel") == 0) {
        pr_json_lines_cancel_requests(transport, id);
        return;
    }
    struct reply_context *reply = g_new(struct reply_context, 1);
    *reply = (struct reply_context){transport, json_incref(id)};
    struct pr_error operation_error;
    if (!message)
        send_response(reply, nullptr, err, false);
    else if (!start_operation(context, reply, message, size, &operation_error))
        send_response(reply, nullptr, &operation_error, false);
}
