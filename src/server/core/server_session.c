#include "server/core/server_session.h"

#include "host/report/json_output.h"
#include "host/supervisor/ports.h"
#include "host/supervisor/session.h"
#include "host/util/file_reader.h"
#include "server/core/execution_output.h"
#include "server/core/request_error.h"
#include "server/core/request_parser.h"

#include <event2/event.h>

constexpr int MAX_WAITING_REQUEST_COUNT = 64;
constexpr size_t MAX_RESULT_DATA_SIZE = 10 << 20;

/* The reference count has one reference while the session is open, and one per attached request. */
struct pr_server_session {
    char id[PR_UUID_SIZE];
    struct pr_session *sandbox; /* null once the session is closed */
    struct pr_limits limits;
    GArray *ports;
    json_t *tool_names;
    bool omits_values;
    bool is_known_to_client;
    int64_t idle_timeout_ms;
    struct event *idle_timer;
    void (*on_close)(void *context, const char *id);
    void *context;

    int attached_count;
    bool lock; /* the scheduler lock of the attached requests */
    int execution_count;

    struct pr_server_request *request; /* receives the next outcome or tool calls; may be null */
    json_t *execution_body;            /* the body that began the unfinished execution, or null */
    size_t pending_call_count;         /* the number of answers that the execution awaits */
    bool is_starting;                  /* the execution only starts the sandbox */
    bool is_rolling_back;              /* `request` waits for the execution to be rolled back */
};

bool pr_error_set_session_not_found(struct pr_error *err) {
    return pr_request_error_set(err, PR_REQUEST_NOT_FOUND,
                                "no such session: the ID is unknown, expired or closed");
}

static void send_not_found_error(struct pr_server_request *request) {
    struct pr_error err;
    pr_error_set_session_not_found(&err);
    pr_request_send_error(request, &err);
}

static void clear_session(void *pointer) {
    struct pr_server_session *session = pointer;
    json_decref(session->tool_names);
    json_decref(session->execution_body);
}

void pr_server_session_close_sandbox(struct pr_server_session *session) {
    session->on_close(session->context, session->id);
    pr_session_free(TAKE_PTR(session->sandbox));
    g_clear_pointer(&session->ports, g_array_unref);
    g_clear_pointer(&session->idle_timer, event_free);
    if (session->request)
        send_not_found_error(TAKE_PTR(session->request));
    g_rc_box_release_full(session, clear_session);
}

static void on_idle_timeout(evutil_socket_t, short, void *session) {
    if (!pr_server_session_has_requests(session))
        pr_server_session_close_sandbox(session);
}

static void attach_request(struct pr_server_session *session, struct pr_server_request *request) {
    request->session = g_rc_box_acquire(session);
    request->lock = &session->lock;
    session->attached_count++;
}

struct pr_server_session *pr_server_session_new(struct pr_server_request *request,
                                                const struct pr_server_session_options *options,
                                                void (*on_close)(void *context, const char *id),
                                                void *context) {
    request->job.ports = options->ports;
    request->job.program.extra_files = pr_buffer_get_span(&request->files);
    struct pr_server_session *session = g_rc_box_new(struct pr_server_session);
    *session = (struct pr_server_session){
        .sandbox = pr_session_new(request->server->pool, &request->job, options->bindings),
        .limits = request->job.limits,
        .ports = options->ports,
        .tool_names = json_incref(options->tool_names),
        .omits_values = options->omits_values,
        .is_known_to_client = options->is_implicit,
        .idle_timeout_ms = options->idle_timeout_ms,
        .idle_timer = evtimer_new(request->server->loop, on_idle_timeout, session),
        .on_close = on_close,
        .context = context,
    };
    pr_uuid_generate_random(session->id);
    attach_request(session, request);
    return session;
}

bool pr_server_session_attach_request(struct pr_server_session *session,
                                      struct pr_server_request *request, struct pr_error *err) {
    if (session->attached_count > MAX_WAITING_REQUEST_COUNT)
        return pr_request_error_set(err, PR_REQUEST_UNAVAILABLE,
                                    "%d requests are already queued for this session",
                                    MAX_WAITING_REQUEST_COUNT);
    attach_request(session, request);
    return true;
}

void pr_server_session_detach_request(struct pr_server_request *request) {
    struct pr_server_session *session = TAKE_PTR(request->session);
    if (!session)
        return;
    session->attached_count--;
    if (session->sandbox && session->is_known_to_client)
        event_add(session->idle_timer, &(struct timeval){session->idle_timeout_ms / 1000,
                                                         session->idle_timeout_ms % 1000 * 1000});
    else if (session->sandbox)
        pr_server_session_close_sandbox(session);
    g_rc_box_release_full(session, clear_session);
}

bool pr_server_session_has_requests(const struct pr_server_session *session) {
    return session->attached_count > 0;
}

const char *pr_server_session_get_id(const struct pr_server_session *session) {
    return session->id;
}

const struct pr_limits *pr_server_session_get_limits(const struct pr_server_session *session) {
    return &session->limits;
}

const GArray *pr_server_session_get_ports(const struct pr_server_session *session) {
    return session->ports;
}

struct pr_artifacts *pr_server_session_list_artifacts(const struct pr_server_session *session) {
    return session->sandbox ? pr_session_list_artifacts(session->sandbox) : nullptr;
}

bool pr_server_session_check_shell(const struct pr_server_session *session, struct pr_error *err) {
    return pr_session_make_shell_command(session->sandbox, &(struct pr_execution){}, err);
}

static json_t *render_ports(const GArray *ports) {
    json_t *list = json_array();
    for (size_t i = 0; i < ports->len; i++) {
        const struct pr_port *port = &g_array_index(ports, struct pr_port, i);
        json_array_append_new(list,
                              json_pack("{si so}", "port", port->sandbox_port, "url",
                                        json_sprintf("http://127.0.0.1:%d", port->host_port)));
    }
    return list;
}

static void send_startup_result(struct pr_server_request *request, const struct pr_result *result) {
    struct pr_server_session *session = request->session;
    session->is_known_to_client = result->verdict == PR_PASS && !request->is_cancelled;
    if (session->is_known_to_client) {
        pr_request_send_result(request, PR_PASS,
                               json_pack("{ss so so}", "id", session->id, "exposed",
                                         render_ports(session->ports), "limits",
                                         pr_limits_to_json(&session->limits)));
        return;
    }
    struct pr_error err;
    pr_error_set(&err, result->verdict == PR_INTERNAL_ERROR ? PR_SYSTEM : PR_BAD_INPUT,
                 "the session could not start: %s", result->message);
    pr_request_send_error(request, &err);
}

static void on_outcome(void *context, const struct pr_execution_outcome *outcome) {
    struct pr_server_session *session = context;
    json_auto_t *execution_body = TAKE_PTR(session->execution_body);
    struct pr_server_request *request = TAKE_PTR(session->request);
    bool was_rolling_back = session->is_rolling_back, was_starting = session->is_starting;
    session->is_rolling_back = session->is_starting = false;
    session->pending_call_count = 0;
    if (!request)
        return;
    if (was_rolling_back && !request->is_cancelled && outcome->variables != PR_VARIABLES_LOST)
        request->handler->start(request);
    else if (was_starting)
        send_startup_result(request, outcome->result);
    else
        pr_request_send_result(request, outcome->result->verdict,
                               pr_execution_output_render_outcome(
                                   outcome, pr_json_get_field_span(execution_body, "source")));
}

static void on_tool_calls(void *context, enum pr_host_request_type, struct pr_span serialized) {
    struct pr_server_session *session = context;
    json_t *calls = pr_execution_output_parse_tool_calls(serialized, session->tool_names);
    if (!calls) {
        pr_session_send_response(session->sandbox, pr_span_from_string("[]"));
        return;
    }
    session->pending_call_count = json_array_size(calls);
    pr_request_send_interim_response(TAKE_PTR(session->request), json_pack("{so}", "calls", calls));
}

/* Makes `request` the session's current request, and returns whether it can use the sandbox now.
 * Returns false after failing `request` if the session is closed. Also returns false if an
 * unfinished execution must be rolled back first, in which case on_outcome restarts `request`. */
static bool acquire_sandbox(struct pr_server_request *request) {
    struct pr_server_session *session = request->session;
    if (!session->sandbox) {
        send_not_found_error(request);
        return false;
    }
    session->request = request;
    if (!session->execution_body)
        return true;
    session->is_rolling_back = true;
    pr_session_abort_execution(session->sandbox);
    return false;
}

/* Starts the execution that `body` describes, and takes ownership of `body`. */
static void start_execution(struct pr_server_session *session, json_t *body) {
    static const char *const option_fields[] = {"entry_point", "args", "kwargs", "variables",
                                                nullptr};
    session->execution_body = body;
    g_autoptr(GString) options = pr_json_dump_fields(
        body, option_fields,
        json_pack("{ss}", "describe", session->omits_values ? "repr" : "value"));
    struct pr_execution execution = {
        .request = {.number = session->is_starting ? 0 : ++session->execution_count,
                    .text = pr_json_get_field_span(body, "source"),
                    .options = pr_string_to_span(options)},
        .limits = session->request->job.limits,
        .max_data_size = MAX_RESULT_DATA_SIZE,
        .is_read_only = session->is_starting,
        .input = pr_json_get_field_span(body, "stdin"),
        .on_host_request = on_tool_calls,
        .on_outcome = on_outcome,
        .context = session,
    };
    const json_t *command = pr_json_get_field(body, "shell");
    if (command &&
        pr_session_make_shell_command(session->sandbox, &execution, &(struct pr_error){}))
        execution.request.text = pr_json_get_span(command);
    pr_session_start_execution(session->sandbox, &execution);
}

void pr_server_session_start_sandbox(struct pr_server_request *request) {
    if (!acquire_sandbox(request))
        return;
    request->session->is_starting = true;
    start_execution(request->session, json_object());
}

void pr_server_session_execute_code(struct pr_server_request *request) {
    if (acquire_sandbox(request))
        start_execution(request->session, json_incref(request->body));
}

void pr_server_session_send_answers(struct pr_server_request *request) {
    struct pr_server_session *session = request->session;
    json_t *answers = pr_json_get_field(request->body, "answers");
    if (!session->sandbox) {
        send_not_found_error(request);
        return;
    }
    if (json_array_size(answers) != session->pending_call_count) {
        struct pr_error err;
        pr_request_error_set(&err, PR_REQUEST_CONFLICT, "the session expects %zu answers, not %zu",
                             session->pending_call_count, json_array_size(answers));
        pr_request_send_error(request, &err);
        return;
    }
    cleanup_free char *serialized = json_dumps(answers, JSON_COMPACT);
    session->request = request;
    session->pending_call_count = 0;
    pr_session_send_response(session->sandbox, pr_span_from_string(serialized));
}

void pr_server_session_reset_state(struct pr_server_request *request) {
    struct pr_server_session *session = request->session;
    if (!acquire_sandbox(request))
        return;
    session->request = nullptr;
    session->execution_count = 0;
    pr_session_restart_sandbox(session->sandbox);
    pr_request_send_result(request, PR_PASS,
                           json_pack("{ss ss}", "id", session->id, "state", "reset"));
}

void pr_server_session_abort_request(struct pr_server_request *request) {
    pr_session_abort_execution(request->session->sandbox);
}
