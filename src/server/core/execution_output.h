/* execution_output.h: validates the JSON that a session's sandbox sends, which is untrusted, and
 * converts it to responses for the client. Does no I/O. */
#pragma once

#include "host/supervisor/session.h"

#include <jansson.h>

/* Returns the new response for `outcome`. `source` is the executed code, from which the response
 * quotes the line of an exception. */
json_t *pr_execution_output_render_outcome(const struct pr_execution_outcome *outcome,
                                           struct pr_span source);
/* Parses `serialized` as a non-empty array of tool calls. Returns a new reference, or null unless
 * every call is well formed and names a key of the object `tool_names`. */
json_t *pr_execution_output_parse_tool_calls(struct pr_span serialized, const json_t *tool_names);
