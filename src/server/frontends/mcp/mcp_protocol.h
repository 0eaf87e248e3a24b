/* mcp_protocol.h: the Model Context Protocol over JSON Lines. Supports both the versions that begin
 * with a handshake and the stateless version 2026-07-28. */
#pragma once

#include "server/frontends/stdio/json_lines.h"

/* The context is a struct pr_mcp_tools. */
pr_json_line_callback pr_mcp_protocol_handle_message;
