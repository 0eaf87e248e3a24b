/* session_handlers.h: the operations on sessions, and the validation of their request bodies. */
#pragma once

#include "server/core/request.h"

/* Opens a session and waits for its sandbox, so that the client learns whether it started. */
extern const struct pr_request_handler pr_session_open_handler;
/* A request for one of these handlers must be attached to a session before it is parsed. */
extern const struct pr_request_handler pr_session_execute_handler, pr_session_answer_handler,
    pr_session_reset_handler;

/* Opens a session with the default settings and all of the server's exposed ports, and attaches
 * `request` to it. Its responses describe a value only by its repr. */
[[nodiscard]] bool pr_open_implicit_session(struct pr_server_request *request,
                                            struct pr_error *err);
