#include "server/frontends/mcp/mcp_protocol.h"

#include "config.h"
#include "host/util/json_writer.h"
#include "server/core/request_parser.h"
#include "server/frontends/mcp/mcp_tools.h"

#define META_PREFIX "io.modelcontextprotocol/"

enum error_code {
    PARSE_ERROR = -32700,
    INVALID_REQUEST = -32600,
    METHOD_NOT_FOUND = -32601,
    INVALID_PARAMS = -32602,
    UNSUPPORTED_VERSION = -32022,
};

constexpr int LIST_TTL_MS = 3'600'000;

static const char STATELESS_VERSION[] = "2026-07-28";
/* The newest version is first. */
static const char *const handshake_versions[] = {"2025-11-25", "2025-06-18", "2025-03-26",
                                                 "2024-11-05", nullptr};

/* The responses to one line, which may be a batch in version 2025-03-26. The struct is reference
 * counted, and the responses are sent when the last reference is released. */
struct response_group {
    struct pr_json_lines *transport;
    json_t *responses;
    bool is_batch;
};

struct rpc_call {
    struct pr_mcp_tools *tools;
    struct response_group *group;
    json_t *id;
    bool is_stateless;
};

static void send_responses(void *pointer) {
    struct response_group *group = pointer;
    json_auto_t *responses = group->responses;
    if (json_array_size(responses) > 0)
        pr_json_lines_send_message(
            group->transport,
            json_incref(group->is_batch ? responses : json_array_get(responses, 0)), true);
}

static json_t *create_server_info() {
    return json_pack("{ss ss}", "name", "proctor", "version", PACKAGE_VERSION);
}

/* Takes ownership of `value`. `field_name` is "result" or "error". */
static void add_response(const struct rpc_call *call, const char *field_name, json_t *value) {
    json_array_append_new(call->group->responses, json_pack("{ss sO? so}", "jsonrpc", "2.0", "id",
                                                            call->id, field_name, value));
}

static void add_result(const struct rpc_call *call, json_t *result) {
    if (call->is_stateless) {
        pr_json_set_field(result, "resultType", json_string("complete"));
        pr_json_set_field(result, "_meta",
                          json_pack("{so}", META_PREFIX "serverInfo", create_server_info()));
    }
    add_response(call, "result", result);
}

static void add_cacheable_result(const struct rpc_call *call, json_t *result) {
    if (call->is_stateless)
        json_object_update_new(result,
                               json_pack("{si ss}", "ttlMs", LIST_TTL_MS, "cacheScope", "private"));
    add_result(call, result);
}

/* Takes ownership of `data`, which may be null. */
static void add_error(const struct rpc_call *call, enum error_code code, const char *message,
                      json_t *data) {
    add_response(call, "error",
                 json_pack("{si so so*}", "code", code, "message", pr_string_to_json(message),
                           "data", data));
}

static void handle_initialize(const struct rpc_call *call, json_t *parameters) {
    const char *requested_version = pr_json_get_field_span(parameters, "protocolVersion").data;
    const char *version = g_strv_contains(handshake_versions, requested_version)
                              ? requested_version
                              : handshake_versions[0];
    add_result(call, json_pack("{ss s{s{}} so}", "protocolVersion", version, "capabilities",
                               "tools", "serverInfo", create_server_info()));
}

static void handle_ping(const struct rpc_call *call, json_t *) {
    add_result(call, json_object());
}

static json_t *list_supported_versions() {
    json_t *versions = json_pack("[s]", STATELESS_VERSION);
    for (const char *const *version = handshake_versions; *version; version++)
        json_array_append_new(versions, json_string(*version));
    return versions;
}

static void handle_discover(const struct rpc_call *call, json_t *) {
    add_cacheable_result(call, json_pack("{so s{s{}}}", "supportedVersions",
                                         list_supported_versions(), "capabilities", "tools"));
}

static void handle_list_tools(const struct rpc_call *call, json_t *) {
    add_cacheable_result(
        call,
        json_pack("{so}", "tools", pr_mcp_tools_list_definitions(call->tools, call->is_stateless)));
}

/* The protocol forbids a response to a cancelled call. */
static void on_tool_complete(void *context, struct pr_server_request *request, json_t *result,
                             const struct pr_error *err) {
    g_autofree struct rpc_call *call = context;
    if (!request->is_cancelled)
        add_result(call, result ? pr_mcp_tools_render_result(call->tools, request, result)
                                : pr_mcp_tools_render_error(err));
    json_decref(call->id);
    g_rc_box_release_full(call->group, send_responses);
}

static void handle_call_tool(const struct rpc_call *call, json_t *parameters) {
    const char *name = pr_json_get_field_span(parameters, "name").data;
    json_t *arguments = pr_json_get_field(parameters, "arguments");
    if (!pr_mcp_tools_has_tool(name)) {
        add_error(call, INVALID_PARAMS, "name: unknown tool; tools/list returns the valid names",
                  nullptr);
        return;
    }
    if (arguments && !json_is_object(arguments)) {
        add_error(call, INVALID_PARAMS, "arguments: expected an object", nullptr);
        return;
    }
    struct pr_error err;
    struct pr_server_request *request =
        pr_mcp_tools_parse_call(call->tools, name, arguments, call->is_stateless, &err);
    if (!request) {
        add_result(call, pr_mcp_tools_render_error(&err));
        return;
    }
    struct rpc_call *pending_call = g_memdup2(call, sizeof *call);
    pending_call->group = g_rc_box_acquire(call->group);
    pending_call->id = json_incref(call->id);
    pr_json_lines_submit_request(call->group->transport, call->id, request, on_tool_complete,
                                 pending_call);
}

static const struct method {
    const char *name;
    void (*handle)(const struct rpc_call *call, json_t *parameters);
    bool in_handshake_versions, in_stateless_version;
} methods[] = {
    {.name = "initialize", .handle = handle_initialize, .in_handshake_versions = true},
    {.name = "ping", .handle = handle_ping, .in_handshake_versions = true},
    {.name = "server/discover", .handle = handle_discover, .in_stateless_version = true},
    {.name = "tools/list",
     .handle = handle_list_tools,
     .in_handshake_versions = true,
     .in_stateless_version = true},
    {.name = "tools/call",
     .handle = handle_call_tool,
     .in_handshake_versions = true,
     .in_stateless_version = true},
};

/* Sets `call->is_stateless` from `method` and the call's `_meta` field. Returns false after adding
 * an error response. */
static bool negotiate_version(struct rpc_call *call, const struct method *method,
                              const json_t *meta) {
    json_t *version = pr_json_get_field(meta, META_PREFIX "protocolVersion");
    json_t *capabilities = pr_json_get_field(meta, META_PREFIX "clientCapabilities");
    const char *requested_version = pr_json_get_span(version).data;
    bool requests_stateless =
        (version || capabilities) && !g_strv_contains(handshake_versions, requested_version);
    call->is_stateless =
        method->in_stateless_version && (requests_stateless || !method->in_handshake_versions);
    if (!call->is_stateless)
        return true;
    if (!json_is_string(version) || !json_is_object(capabilities))
        add_error(call, INVALID_PARAMS,
                  "_meta requires " META_PREFIX "protocolVersion and " META_PREFIX
                  "clientCapabilities",
                  nullptr);
    else if (strcmp(requested_version, STATELESS_VERSION) != 0)
        add_error(
            call, UNSUPPORTED_VERSION, "unsupported protocolVersion",
            json_pack("{so sO}", "supported", list_supported_versions(), "requested", version));
    else
        return true;
    return false;
}

static void dispatch_message(struct pr_mcp_tools *tools, struct response_group *group,
                             json_t *message) {
    json_t *id = json_object_get(message, "id");
    json_t *name = pr_json_get_field(message, "method");
    json_t *parameters = pr_json_get_field(message, "params");
    struct rpc_call call = {.tools = tools,
                            .group = group,
                            .id = json_is_string(id) || json_is_number(id) ? id : nullptr};
    bool is_response =
        !name && (json_object_get(message, "result") || json_object_get(message, "error"));
    if (is_response)
        return;
    if (!json_is_string(name) || id != call.id ||
        strcmp(pr_json_get_field_span(message, "jsonrpc").data, "2.0") != 0) {
        add_error(&call, INVALID_REQUEST, "expected a JSON-RPC 2.0 request", nullptr);
        return;
    }
    if (!id) {
        json_t *cancelled_id = pr_json_get_field(parameters, "requestId");
        if (cancelled_id && strcmp(json_string_value(name), "notifications/cancelled") == 0)
            pr_json_lines_cancel_requests(group->transport, cancelled_id);
        return;
    }
    PR_FOR_EACH(method, methods) {
        if (strcmp(json_string_value(name), method->name) != 0)
            continue;
        if (negotiate_version(&call, method, pr_json_get_field(parameters, "_meta")))
            method->handle(&call, parameters);
        return;
    }
    add_error(&call, METHOD_NOT_FOUND, "method not found", nullptr);
}

void pr_mcp_protocol_handle_message(void *context, struct pr_json_lines *transport, json_t *message,
                                    size_t, const struct pr_error *err) {
    struct response_group *group = g_rc_box_new(struct response_group);
    *group = (struct response_group){.transport = transport,
                                     .responses = json_array(),
                                     .is_batch = json_array_size(message) > 0};
    if (!message)
        add_error(&(struct rpc_call){.group = group}, PARSE_ERROR, err->message, nullptr);
    else if (!group->is_batch)
        dispatch_message(context, group, message);
    for (size_t i = 0; i < json_array_size(message); i++)
        dispatch_message(context, group, json_array_get(message, i));
    g_rc_box_release_full(group, send_responses);
}
