#include "server/frontends/mcp/mcp_tools.h"

#include "host/supervisor/ports.h"
#include "host/util/file_reader.h"
#include "host/util/json_writer.h"
#include "server/core/artifact_handler.h"
#include "server/core/request_constraints.h"
#include "server/core/request_parser.h"
#include "server/core/server_session.h"
#include "server/core/session_handlers.h"
#include "server/core/session_table.h"
#include "server/frontends/mcp/mcp_results.h"

constexpr unsigned MAX_UNCLAIMED_SESSION_COUNT = 32;

struct pr_mcp_tools {
    const struct pr_server_context *server;
    /* The session for the calls of a handshake client that name none. */
    char default_session_id[PR_UUID_SIZE];
    bool has_unreported_expiry; /* the previous default session expired */
    /* The IDs of the stateless sessions that no later call has named, from oldest to newest. */
    GQueue unclaimed_session_ids;
};

static const struct tool {
    const char *name, *title;
    const char *description; /* if null, generated from the policy */
    const struct pr_request_handler *handler;
    /* The main argument, which may be null, and the field of the request body that receives it. */
    const char *argument_name, *argument_description, *field_name;
    bool requires_argument, accepts_stdin, needs_shell;
} tool_definitions[] = {
    {
        .name = "run_python",
        .title = "Run Python",
        .handler = &pr_session_execute_handler,
        .argument_name = "code",
        .argument_description = "Python statements.",
        .field_name = "source",
        .requires_argument = true,
        .accepts_stdin = true,
    },
    {
        .name = "shell",
        .title = "Run a shell command",
        .description = "Runs a command in the same sandbox and working directory as run_python. "
                       "There is no network access, so packages cannot be installed. End a command "
                       "with & to run it in the background.",
        .handler = &pr_session_execute_handler,
        .argument_name = "command",
        .argument_description = "A bash command line.",
        .field_name = "shell",
        .requires_argument = true,
        .needs_shell = true,
    },
    {
        .name = "get_artifact",
        .title = "Get a file",
        .description = "Returns a file that the session has written; an image file is returned as "
                       "image content. plt.show() saves figure-1.png, figure-2.png and so on.",
        .handler = &pr_artifact_handler,
        .argument_name = "path",
        .argument_description =
            "A path relative to the working directory. Omit it to list the files.",
        .field_name = "path",
    },
    {
        .name = "reset",
        .title = "Reset the session",
        .description = "Removes all variables and files of a session.",
        .handler = &pr_session_reset_handler,
        .field_name = "",
    },
};

struct pr_mcp_tools *pr_mcp_tools_new(const struct pr_server_context *server) {
    struct pr_mcp_tools *tools = g_new(struct pr_mcp_tools, 1);
    *tools = (struct pr_mcp_tools){.server = server};
    return tools;
}

void pr_mcp_tools_free(struct pr_mcp_tools *tools) {
    g_queue_clear_full(&tools->unclaimed_session_ids, g_free);
    g_free(tools);
}

static const struct tool *find_tool(const char *name) {
    PR_FOR_EACH(tool, tool_definitions) {
        if (strcmp(name, tool->name) == 0)
            return tool;
    }
    return nullptr;
}

bool pr_mcp_tools_has_tool(const char *name) {
    return find_tool(name) != nullptr;
}

/* The description states the limits and allowed imports, which a model cannot otherwise discover.
 */
static char *describe_run_python(const struct pr_request_constraints *constraints,
                                 bool is_stateless) {
    const struct pr_policy *policy = pr_request_constraints_get_default_policy(constraints);
    struct pr_limits limits = policy->limits;
    pr_limits_apply_overrides(&limits, pr_request_constraints_get_limits(constraints));
    g_autofree char *time_limit =
        pr_limit_format_value(&pr_limit_table[PR_LIMIT_TIME], limits.time_ms);
    g_autofree char *memory_limit =
        pr_limit_format_value(&pr_limit_table[PR_LIMIT_MEMORY], limits.memory);
    g_autoptr(GPtrArray) module_names =
        pr_policy_get_names(policy->rules[PR_RULE_IMPORTS], PR_ALLOWED);
    g_autofree char *modules = g_strjoinv(", ", (char **)module_names->pdata);
    g_autofree char *datasets = g_strjoinv(", ", (char **)policy->dataset_names->pdata);
    return g_strdup_printf(
        "Runs Python in a sandbox, and returns its output and the value of its last "
        "expression. Variables, functions and imports persist between calls%s. Top-level await "
        "works. "
        "There is no network access, and no file access outside the working directory. Each call "
        "may use %s of CPU "
        "time, and the session %s of memory; a call that exceeds a limit is rolled back. Allowed "
        "imports: %s.%s%s",
        is_stateless ? " that pass the same `session`" : "", time_limit, memory_limit,
        g_strv_contains((const char *const *)module_names->pdata, "*") ? "any installed module"
                                                                       : modules,
        *datasets ? " Read-only data in the working directory: " : "", datasets);
}

static void add_string_property(json_t *properties, const char *name, const char *description) {
    pr_json_set_field(properties, name,
                      json_pack("{ss ss}", "type", "string", "description", description));
}

static json_t *render_definition(const struct tool *tool, const char *description,
                                 bool is_stateless) {
    json_t *properties = json_object();
    if (tool->argument_name)
        add_string_property(properties, tool->argument_name, tool->argument_description);
    if (tool->accepts_stdin)
        add_string_property(properties, "stdin", "Standard input, which input() reads.");
    add_string_property(properties, "session",
                        is_stateless ? "A session ID from an earlier result. Omit it to start a "
                                       "new session with no variables."
                                     : "A session ID. Omit it to use the default session.");
    return json_pack("{ss ss ss s{ss so s[s*]} s{sb}}", "name", tool->name, "title", tool->title,
                     "description", description, "inputSchema", "type", "object", "properties",
                     properties, "required",
                     tool->requires_argument ? tool->argument_name : nullptr, "annotations",
                     "openWorldHint", false);
}

json_t *pr_mcp_tools_list_definitions(const struct pr_mcp_tools *tools, bool is_stateless) {
    const struct pr_request_constraints *constraints = tools->server->constraints;
    bool has_shell = pr_request_constraints_get_default_policy(constraints)->shell_timeout_ms != 0;
    g_autofree char *generated_description = describe_run_python(constraints, is_stateless);
    json_t *definitions = json_array();
    PR_FOR_EACH(tool, tool_definitions) {
        if (!tool->needs_shell || has_shell)
            json_array_append_new(
                definitions,
                render_definition(tool,
                                  tool->description ? tool->description : generated_description,
                                  is_stateless));
    }
    return definitions;
}

/* Closes the oldest unclaimed sessions, so that a client that never reuses a session does not
 * exhaust the session limit. */
static void track_unclaimed_session(struct pr_mcp_tools *tools, const char *id) {
    GQueue *ids = &tools->unclaimed_session_ids;
    g_queue_push_tail(ids, g_strdup(id));
    while (ids->length > MAX_UNCLAIMED_SESSION_COUNT) {
        struct pr_server_session *oldest =
            pr_session_table_find_session(tools->server->session_table, g_queue_peek_head(ids));
        if (oldest && pr_server_session_has_requests(oldest))
            return;
        g_free(g_queue_pop_head(ids));
        if (oldest)
            pr_server_session_close_sandbox(oldest);
    }
}

static bool attach_named_session(struct pr_mcp_tools *tools, struct pr_server_request *request,
                                 const char *id, struct pr_error *err) {
    GList *link = g_queue_find_custom(&tools->unclaimed_session_ids, id, (GCompareFunc)strcmp);
    if (link) {
        g_free(link->data);
        g_queue_delete_link(&tools->unclaimed_session_ids, link);
    }
    return pr_session_table_attach_request(tools->server->session_table, id, request, err) ||
           pr_error_add_context(err, "session (omit this argument to start a new session)");
}

static bool attach_default_session(struct pr_mcp_tools *tools, struct pr_server_request *request,
                                   struct pr_error *err) {
    struct pr_server_session *session =
        pr_session_table_find_session(tools->server->session_table, tools->default_session_id);
    if (session)
        return pr_server_session_attach_request(session, request, err);
    if (!pr_open_implicit_session(request, err))
        return false;
    tools->has_unreported_expiry = tools->default_session_id[0] != '\0';
    g_strlcpy(tools->default_session_id, pr_server_session_get_id(request->session),
              sizeof tools->default_session_id);
    return true;
}

/* Attaches `request` to the session `id`. If `id` is empty, selects or opens a session. */
static bool attach_session(struct pr_mcp_tools *tools, struct pr_server_request *request,
                           const char *id, bool is_stateless, struct pr_error *err) {
    if (*id)
        return attach_named_session(tools, request, id, err);
    if (!is_stateless)
        return attach_default_session(tools, request, err);
    if (request->handler != &pr_session_execute_handler)
        return pr_error_set_missing_field(err, "session");
    if (!pr_open_implicit_session(request, err))
        return false;
    track_unclaimed_session(tools, pr_server_session_get_id(request->session));
    return true;
}

/* Returns the new request body for a call of `tool`, or null if `arguments` are invalid. */
static json_t *create_request_body(const struct tool *tool, json_t *arguments,
                                   struct pr_error *err) {
    const char *argument_names[] = {"session", tool->argument_name,
                                    tool->accepts_stdin ? "stdin" : nullptr, nullptr};
    json_t *argument =
        tool->argument_name ? pr_json_get_field(arguments, tool->argument_name) : nullptr;
    if (!pr_check_known_fields(arguments, argument_names, err) ||
        (argument &&
         !pr_parse_string_field(arguments, tool->argument_name, &(struct pr_span){}, err)))
        return nullptr;
    if (!argument && tool->requires_argument) {
        pr_error_set_missing_field(err, tool->argument_name);
        return nullptr;
    }
    return json_pack("{sO* sO*}", tool->field_name, argument, "stdin",
                     pr_json_get_field(arguments, "stdin"));
}

struct pr_server_request *pr_mcp_tools_parse_call(struct pr_mcp_tools *tools, const char *name,
                                                  json_t *arguments, bool is_stateless,
                                                  struct pr_error *err) {
    const struct tool *tool = find_tool(name);
    const char *session_id = "";
    json_auto_t *body = create_request_body(tool, arguments, err);
    if (!body || !pr_parse_c_string_field(arguments, "session", &session_id, err))
        return nullptr;
    cleanup_request struct pr_server_request *request =
        pr_request_new(tools->server, tool->handler, body, json_dumpb(body, nullptr, 0, 0));
    return attach_session(tools, request, session_id, is_stateless, err) &&
                   pr_request_parse_body(request, err)
               ? TAKE_PTR(request)
               : nullptr;
}

/* Appends a description of `result` to `output`. Returns an additional content item, or null. */
static json_t *describe_result(GString *output, const struct pr_server_request *request,
                               const json_t *result) {
    if (request->artifact_contents)
        return pr_mcp_results_append_artifact(output, result, request->artifact_contents);
    if (request->handler == &pr_session_execute_handler)
        pr_mcp_results_append_execution(output, result);
    pr_mcp_results_append_artifact_list(output, result);
    if (output->len == 0)
        g_string_append(output, request->handler == &pr_session_execute_handler
                                    ? "The code ran and produced no output.\n"
                                : request->handler == &pr_artifact_handler
                                    ? "The session has no files.\n"
                                    : "The session was reset.\n");
    return nullptr;
}

/* Takes ownership of `content_item`, which may be null. */
static json_t *create_call_result(json_t *content_item, struct pr_span description, bool is_error) {
    return json_pack("{s[o* {ss so}] sb}", "content", content_item, "type", "text", "text",
                     pr_span_to_json(description), "isError", is_error);
}

json_t *pr_mcp_tools_render_result(struct pr_mcp_tools *tools,
                                   const struct pr_server_request *request, json_t *result) {
    json_auto_t *owned_result = result;
    g_autoptr(GString) description = g_string_new(nullptr);
    json_t *content_item = describe_result(description, request, owned_result);
    const char *session_id = pr_server_session_get_id(request->session);
    bool is_execution = request->handler == &pr_session_execute_handler;
    bool is_default_session = strcmp(session_id, tools->default_session_id) == 0;
    if (is_execution && is_default_session && tools->has_unreported_expiry)
        g_string_append(description, "The previous session expired, so its variables were lost.\n");
    if (is_execution)
        pr_ports_format_urls(description, pr_server_session_get_ports(request->session));
    if (is_default_session)
        tools->has_unreported_expiry = false;
    else
        g_string_append_printf(description, "session: %s\n", session_id);
    return create_call_result(content_item, pr_string_to_span(description),
                              is_execution && !json_is_true(pr_json_get_field(result, "passed")));
}

json_t *pr_mcp_tools_render_error(const struct pr_error *err) {
    return create_call_result(nullptr, pr_span_from_string(err->message), true);
}
