/* server_session.h: a client's session, which exists only in this process. Requests attach to it
 * and run one at a time. When an execution calls tools, its request completes with those calls and
 * releases its slot; a later request delivers the answers and receives the outcome. */
#pragma once

#include "server/core/request.h"

struct pr_server_session;

struct pr_server_session_options {
    GArray *ports;           /* of struct pr_port; the session takes ownership */
    json_t *tool_names;      /* an object used as a set; the session adds a reference */
    struct pr_span bindings; /* copied; see pr_session_new */
    int64_t idle_timeout_ms;
    /* The session is opened by its first execution rather than by a separate request, so it stays
     * open whatever the outcome of that request. */
    bool is_implicit;
    bool omits_values; /* responses have the `repr` of a value, but not its JSON form */
};

/* Creates a session with the policy, limits and files of `request`, and attaches `request` to it.
 * The session frees itself once it is closed and no request is attached. Closing it calls
 * `on_close` with `context` and the session's ID. */
struct pr_server_session *pr_server_session_new(struct pr_server_request *request,
                                                const struct pr_server_session_options *options,
                                                void (*on_close)(void *context, const char *id),
                                                void *context);
/* Terminates the sandbox of the open `session`, and fails its running request. */
void pr_server_session_close_sandbox(struct pr_server_session *session);
/* Sets `err` to the error for an unknown or closed session, and returns false. */
bool pr_error_set_session_not_found(struct pr_error *err);

/* Attaches `request` to `session`. Fails if too many requests are already attached. */
[[nodiscard]] bool pr_server_session_attach_request(struct pr_server_session *session,
                                                    struct pr_server_request *request,
                                                    struct pr_error *err);
/* Detaches `request` from its session, if it has one, and restarts the session's idle timer. */
void pr_server_session_detach_request(struct pr_server_request *request);
bool pr_server_session_has_requests(const struct pr_server_session *session);

const char *pr_server_session_get_id(const struct pr_server_session *session);
const struct pr_limits *pr_server_session_get_limits(const struct pr_server_session *session);
/* Returns the array of struct pr_port of the open `session`. */
const GArray *pr_server_session_get_ports(const struct pr_server_session *session);
/* Returns a new reference to the artifacts of `session`, or null if it has none or is closed. */
struct pr_artifacts *pr_server_session_list_artifacts(const struct pr_server_session *session);
/* Fails unless the policy of the open `session` allows shell commands. */
[[nodiscard]] bool pr_server_session_check_shell(const struct pr_server_session *session,
                                                 struct pr_error *err);

/* The next four functions start the operation of an attached and parsed `request`. */

/* Starts the sandbox. If that fails, the session closes when `request` is freed. */
void pr_server_session_start_sandbox(struct pr_server_request *request);
/* Executes code or a shell command, after rolling back any execution that awaits answers. */
void pr_server_session_execute_code(struct pr_server_request *request);
/* Resumes the execution that awaits the results of its tool calls. */
void pr_server_session_send_answers(struct pr_server_request *request);
/* Discards the session's variables and files. */
void pr_server_session_reset_state(struct pr_server_request *request);

/* Rolls back the execution of the running `request`. */
void pr_server_session_abort_request(struct pr_server_request *request);
