#include "server/core/session_handlers.h"

#include "host/supervisor/ports.h"
#include "host/util/file_reader.h"
#include "server/core/encoding.h"
#include "server/core/job_options.h"
#include "server/core/request_constraints.h"
#include "server/core/request_error.h"
#include "server/core/request_parser.h"
#include "server/core/server_session.h"
#include "server/core/session_table.h"

constexpr size_t MAX_TOOL_COUNT = 1000;
/* A command is one argument of execve, and the kernel rejects arguments above 128 KB. */
constexpr size_t MAX_COMMAND_LENGTH = 100'000;

static bool parse_tool(json_t *tool, json_t *tool_names, struct pr_error *err) {
    static const char *const fields[] = {"name", "async", "description", nullptr};
    const char *name = "", *description;
    return (json_is_object(tool) ||
            pr_error_set(err, PR_BAD_INPUT, "expected objects with a `name` field")) &&
           pr_check_known_fields(tool, fields, err) &&
           pr_parse_c_string_field(tool, "name", &name, err) &&
           pr_parse_c_string_field(tool, "description", &description, err) &&
           pr_parse_bool_field(tool, "async", &(bool){}, err) &&
           pr_check_variable_name(name, err) && json_object_set(tool_names, name, json_true()) == 0;
}

/* Validates the field `tools` of `settings`, and adds each tool's name to `tool_names`. */
static bool parse_tools(const json_t *settings, json_t *tool_names, struct pr_error *err) {
    json_t *tools = pr_json_get_field(settings, "tools");
    if (tools && (!json_is_array(tools) || json_array_size(tools) > MAX_TOOL_COUNT))
        return pr_error_set(err, PR_BAD_INPUT, "tools: expected an array of up to %zu objects",
                            MAX_TOOL_COUNT);
    for (size_t i = 0; i < json_array_size(tools); i++)
        if (!parse_tool(json_array_get(tools, i), tool_names, err))
            return pr_error_add_context(err, "tools");
    return true;
}

static bool parse_idle_timeout(const struct pr_server_context *server, const json_t *settings,
                               int64_t *timeout_ms, struct pr_error *err) {
    json_t *value = pr_json_get_field(settings, "idle_timeout");
    g_autoptr(GString) number = json_is_number(value) ? pr_json_dump_canonical(value) : nullptr;
    *timeout_ms = server->session_idle_timeout_ms;
    if (value &&
        !pr_parse_duration(number ? number->str : pr_json_get_span(value).data, timeout_ms, err))
        return pr_error_add_context(err, "idle_timeout");
    return pr_request_constraints_is_trusted(server->constraints) ||
           *timeout_ms <= server->session_idle_timeout_ms ||
           pr_error_set(err, PR_BAD_INPUT,
                        "idle_timeout: the value is above this server's maximum of %d s",
                        (int)(server->session_idle_timeout_ms / 1000));
}

/* Returns a copy of the --expose value for `sandbox_port`. If there is none, returns the port
 * number for a trusted client and null otherwise. */
static char *find_port_option(const struct pr_server_context *server, json_int_t sandbox_port) {
    struct pr_port port;
    for (char *const *option = server->exposed_ports; option && *option; option++)
        if (pr_port_parse_option(*option, &port, &(struct pr_error){}) &&
            port.sandbox_port == sandbox_port)
            return g_strdup(*option);
    return pr_request_constraints_is_trusted(server->constraints)
               ? g_strdup_printf("%" JSON_INTEGER_FORMAT, sandbox_port)
               : nullptr;
}

static GArray *open_ports(const struct pr_server_request *request, const json_t *settings,
                          struct pr_error *err) {
    const json_t *requested_ports = pr_json_get_field(settings, "expose");
    g_autoptr(GPtrArray) options = g_ptr_array_new_null_terminated(1, g_free, true);
    bool is_allowed = !requested_ports || json_is_array(requested_ports);
    for (size_t i = 0; is_allowed && i < json_array_size(requested_ports); i++) {
        char *option = find_port_option(request->server,
                                        json_integer_value(json_array_get(requested_ports, i)));
        g_ptr_array_add(options, option);
        is_allowed = option != nullptr;
    }
    if (!is_allowed) {
        pr_error_set(err, PR_BAD_INPUT,
                     "expose: expected a list of ports from this server's --expose options");
        return nullptr;
    }
    return pr_ports_open_listeners((char **)options->pdata, &request->job, true, err);
}

/* Opens the session that `settings` describes, and attaches `request` to it. */
static bool open_session(struct pr_server_request *request, json_t *settings, bool is_implicit,
                         struct pr_error *err) {
    static const char *const fields[] = {"policy",       "limits", "variables", "tools",  "exact",
                                         "idle_timeout", "files",  "data",      "expose", nullptr};
    static const char *const binding_fields[] = {"exact", "tools", "variables", nullptr};
    const struct pr_server_context *server = request->server;
    json_auto_t *tool_names = json_object();
    struct pr_server_session_options options = {
        .tool_names = tool_names, .is_implicit = is_implicit, .omits_values = is_implicit};
    if (!pr_check_known_fields(settings, fields, err) ||
        !pr_job_options_parse_sandbox_fields(request, settings, err) ||
        !pr_parse_files_field(settings, false, &request->files, err) ||
        !pr_parse_bool_field(settings, "exact", &(bool){}, err) ||
        !pr_check_variables_field(settings, err) || !parse_tools(settings, tool_names, err) ||
        !parse_idle_timeout(server, settings, &options.idle_timeout_ms, err) ||
        !pr_session_table_check_capacity(server->session_table, err))
        return false;
    options.ports = open_ports(request, settings, err);
    if (!options.ports)
        return false;
    g_autoptr(GString) bindings = pr_json_dump_fields(settings, binding_fields, nullptr);
    options.bindings = pr_string_to_span(bindings);
    pr_session_table_add_session(server->session_table, request, &options);
    return true;
}

bool pr_open_implicit_session(struct pr_server_request *request, struct pr_error *err) {
    json_t *ports = json_array();
    struct pr_port port;
    for (char *const *option = request->server->exposed_ports;
         option && *option && pr_port_parse_option(*option, &port, err); option++)
        json_array_append_new(ports, json_integer(port.sandbox_port));
    json_auto_t *settings = json_pack("{so}", "expose", ports);
    return open_session(request, settings, true, err);
}

static bool parse_open_body(struct pr_server_request *request, struct pr_error *err) {
    return open_session(request, request->body, false, err);
}

/* Accepts only the limits that are not fixed when the session's sandbox and workspace are created.
 */
static bool parse_execution_limits(struct pr_server_request *request, struct pr_error *err) {
    static const char *const fields[] = {"time", "wall_time", "output", nullptr};
    request->job.limits = *pr_server_session_get_limits(request->session);
    return pr_job_options_parse_limits(request, request->body, err) &&
           (pr_check_known_fields(pr_json_get_field(request->body, "limits"), fields, err) ||
            pr_error_add_context(err, "limits of one execution"));
}

static bool parse_shell_body(struct pr_server_request *request, struct pr_error *err) {
    static const char *const fields[] = {"shell", "limits", nullptr};
    const char *command = "";
    return pr_check_known_fields(request->body, fields, err) &&
           pr_parse_c_string_field(request->body, "shell", &command, err) &&
           parse_execution_limits(request, err) &&
           (strlen(command) <= MAX_COMMAND_LENGTH ||
            pr_request_error_set(err, PR_REQUEST_TOO_LARGE,
                                 "shell: the command exceeds the limit of %zu bytes",
                                 MAX_COMMAND_LENGTH)) &&
           pr_server_session_check_shell(request->session, err);
}

static bool parse_execute_body(struct pr_server_request *request, struct pr_error *err) {
    static const char *const fields[] = {"source", "stdin",     "entry_point", "args",
                                         "kwargs", "variables", "limits",      nullptr};
    json_t *body = request->body;
    if (pr_json_get_field(body, "shell"))
        return parse_shell_body(request, err);
    json_t *args = pr_json_get_field(body, "args"), *kwargs = pr_json_get_field(body, "kwargs");
    struct pr_span source = {}, input;
    const char *entry_point = nullptr;
    if (!pr_check_known_fields(body, fields, err) ||
        !pr_parse_string_field(body, "source", &source, err) ||
        !pr_parse_string_field(body, "stdin", &input, err) ||
        !pr_parse_c_string_field(body, "entry_point", &entry_point, err) ||
        !pr_check_variables_field(body, err) || !parse_execution_limits(request, err))
        return false;
    if (!source.data && !entry_point)
        return pr_error_set_missing_field(err, "source");
    if ((args || kwargs) && !entry_point)
        return pr_error_set(err, PR_BAD_INPUT, "args and kwargs require an entry_point");
    if ((args && !json_is_array(args)) || (kwargs && !json_is_object(kwargs)))
        return pr_error_set(err, PR_BAD_INPUT, "args must be an array, and kwargs an object");
    return !source.data || pr_check_source_field(source, "source", err);
}

/* Returns whether `answer` has either a value or an error. `answer` may be null. */
static bool is_valid_answer(json_t *answer) {
    json_t *value = nullptr;
    const char *type = nullptr, *message = nullptr, *base_type;
    return json_unpack(answer, "{s?o s?{s?s s?s s?s !} !}", "value", &value, "error", "type", &type,
                       "message", &message, "base", &base_type) == 0 &&
           (value != nullptr) != (type || message);
}

static bool parse_answer_body(struct pr_server_request *request, struct pr_error *err) {
    static const char *const fields[] = {"answers", nullptr};
    if (!pr_check_known_fields(request->body, fields, err))
        return false;
    json_t *answers = pr_json_get_field(request->body, "answers");
    bool is_valid = json_array_size(answers) > 0;
    for (size_t i = 0; is_valid && i < json_array_size(answers); i++)
        is_valid = is_valid_answer(json_array_get(answers, i));
    return is_valid || pr_error_set(err, PR_BAD_INPUT,
                                    "answers: expected an array of objects, each with a `value`, "
                                    "or an `error` with a `type` and a `message`");
}

static bool parse_reset_body(struct pr_server_request *request, struct pr_error *err) {
    static const char *const fields[] = {nullptr};
    return pr_check_known_fields(request->body, fields, err);
}

const struct pr_request_handler pr_session_open_handler = {
    .name = "session",
    .parse_body = parse_open_body,
    .start = pr_server_session_start_sandbox,
    .cancel = pr_server_session_abort_request,
    .clear_state = pr_server_session_detach_request,
};

const struct pr_request_handler pr_session_execute_handler = {
    .name = "entry",
    .parse_body = parse_execute_body,
    .start = pr_server_session_execute_code,
    .cancel = pr_server_session_abort_request,
    .clear_state = pr_server_session_detach_request,
};

const struct pr_request_handler pr_session_answer_handler = {
    .name = "entry",
    .parse_body = parse_answer_body,
    .start = pr_server_session_send_answers,
    .cancel = pr_server_session_abort_request,
    .clear_state = pr_server_session_detach_request,
};

const struct pr_request_handler pr_session_reset_handler = {
    .name = "reset",
    .parse_body = parse_reset_body,
    .start = pr_server_session_reset_state,
    .cancel = pr_server_session_abort_request,
    .clear_state = pr_server_session_detach_request,
};
