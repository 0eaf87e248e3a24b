/* job_protocol.h: the protocol of `proctor serve --stdio`. A message is the body of a /v1 request
 * with two more fields, `id` and `op`. */
#pragma once

#include "server/frontends/stdio/json_lines.h"

/* The context is the service's struct pr_server_context. */
pr_json_line_callback pr_job_protocol_handle_message;
