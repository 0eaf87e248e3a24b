/* mcp_tools.h: the tools of `proctor mcp`. Translates tool calls to session requests, and chooses
 * the session for a call that names none. */
#pragma once

#include "server/core/request.h"

struct pr_mcp_tools;

struct pr_mcp_tools *pr_mcp_tools_new(const struct pr_server_context *server);
void pr_mcp_tools_free(struct pr_mcp_tools *tools);

/* Returns the new array for tools/list. `is_stateless` is true for a client without a handshake. */
json_t *pr_mcp_tools_list_definitions(const struct pr_mcp_tools *tools, bool is_stateless);
bool pr_mcp_tools_has_tool(const char *name);
/* Returns a parsed request for the existing tool `name`, or null with `err` set. `arguments` may be
 * null. */
struct pr_server_request *pr_mcp_tools_parse_call(struct pr_mcp_tools *tools, const char *name,
                                                  json_t *arguments, bool is_stateless,
                                                  struct pr_error *err);
/* Returns the new tools/call result for the completed `request`. Takes ownership of `result`. */
json_t *pr_mcp_tools_render_result(struct pr_mcp_tools *tools,
                                   const struct pr_server_request *request, json_t *result);
/* Returns the new tools/call result for a call that failed with `err`. */
json_t *pr_mcp_tools_render_error(const struct pr_error *err);
