/* connection.h: exchanges requests and replies between the test runner and the sandbox. Both
 * processes run the same code. While one waits for a reply it serves the peer's requests, so a
 * submission can call a function that a test passed to it. */
#pragma once

#include "guest/python/python.h"

#include "guest/rpc/operations.h"

/* The test runner's callbacks. */
struct pr_rpc_hooks {
    void (*wait_for_input)(); /* blocks, without the GIL, until the RPC socket is readable */
    void (*on_message)();     /* optional; runs with the GIL after a message arrives */
};

/* In a sandbox: sends `first_value`, then serves requests until the connection ends. Reports a
 * local failure to the host. Exception reports give line numbers in `file_name`. */
void pr_connection_serve_requests(PyObject *first_value, const char *file_name);

/* In a test runner: installs `hooks`, and returns the first value that the sandbox sends. */
PyObject *pr_connection_receive_first_value(struct pr_rpc_hooks hooks);

/* Makes the peer perform `operation`, and returns the result. Steals the tuple `operands`, which
 * may be null after a failure. See pr_remote_exception_raise for `allows_stop_iteration`. */
PyObject *pr_connection_send_request(enum pr_operation operation, PyObject *operands,
                                     bool allows_stop_iteration);

/* Schedules one local call of `function`, without arguments, before the next request. */
void pr_connection_defer_call(PyObject *function);

/* Marks the connection as disconnected, with the pending exception as the reason, and raises
 * RuntimeError. After a failure inside a message, the two processes' tables no longer agree.
 * Returns null. */
PyObject *pr_connection_raise_disconnected();

/* Records the refusals that are known only at the end of a test. Disconnects if a thread of the
 * finished test still has a request in progress, because the next test could not use the sandbox.
 */
void pr_rpc_end_test();
