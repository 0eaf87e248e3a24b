/* session.h: a long-lived sandbox that runs one execution after another on the same variables. Each
 * execution has the full limits. Between executions the sandbox is stopped, unless it exposes
 * ports.
 *
 * Call pr_session_new and pr_session_start_execution, then process the events of the pool, whose
 * event loop must be shared. The decisions are in session_machine.h. */
#pragma once

#include "common/ipc/session_protocol.h"
#include "host/supervisor/pool.h"

struct pr_session;

/* The pointers are borrowed, and valid only during the call to `on_outcome`. */
struct pr_execution_outcome {
    struct pr_result *result;
    enum pr_variables_state variables;
    GString *data; /* untrusted data from the sandbox; empty unless the variables were kept */
};

/* The callbacks run only inside pr_pool_process_events. They may call any function on the session,
 * including pr_session_free. */
struct pr_execution {
    struct pr_execute_message request; /* copied; the session sets `request.bindings` */
    struct pr_limits limits;           /* nonzero members override the session's limits */
    size_t max_data_size;              /* the bound on the outcome's `data` */
    bool is_read_only;    /* the execution changes no state, so the sandbox stays replaceable */
    struct pr_span input; /* stdin; must remain valid until the outcome */
    bool requests_input;  /* stdin comes from `on_host_request` instead of `input` */
    /* Receives a request for input or tool calls. The execution then waits for
     * pr_session_send_response, and that time is not charged. May be null. */
    void (*on_host_request)(void *context, enum pr_host_request_type type, struct pr_span text);
    void (*on_outcome)(void *context, const struct pr_execution_outcome *outcome);
    void *context;
};

/* Starts a session with the policy, limits, extra files, ports and output options of `job`. The
 * extra files and `bindings` are copied, and every new sandbox of the session receives them. */
struct pr_session *pr_session_new(struct pr_pool *pool, const struct pr_job *job,
                                  struct pr_span bindings);
/* Frees `session`, which may be null, without calling any callback. The pool must still exist. */
void pr_session_free(struct pr_session *session);

/* Starts `execution`, which the function copies. No other execution may be in progress. */
void pr_session_start_execution(struct pr_session *session, const struct pr_execution *execution);
/* Replaces the sandbox, which discards all variables and files. No execution may be in progress. */
void pr_session_restart_sandbox(struct pr_session *session);

/* Turns `execution` into a shell command with the shell's time limits. Fails if the session's
 * policy or limits do not permit a shell. */
[[nodiscard]] bool pr_session_make_shell_command(const struct pr_session *session,
                                                 struct pr_execution *execution,
                                                 struct pr_error *err);
/* Returns a new list of all artifacts, or null if there is no sandbox. An outcome lists only the
 * artifacts that its execution changed. */
struct pr_artifacts *pr_session_list_artifacts(const struct pr_session *session);

/* Answers the pending host request with `text`. Does nothing if no request is pending. */
void pr_session_send_response(struct pr_session *session, struct pr_span text);
/* Raises KeyboardInterrupt in the execution. The execution is rolled back if it does not end within
 * a second, or if it is interrupted again. */
void pr_session_interrupt_execution(struct pr_session *session);
/* Rolls the execution back. `on_outcome` is still called. */
void pr_session_abort_execution(struct pr_session *session);
