/* reporter.h: sends a test request's progress to the host: PR_MSG_LOADED, then one report for each
 * case, with the sandbox's output in between. The test runner exits after its last report. */
#pragma once

#include "guest/python/python.h"

#include "common/ipc/sandbox_protocol.h"

/* Starts reporting for `request`, which must stay valid until the process exits. `relay` is null in
 * the test runner. In a sandbox that runs unsealed tests, it is the test runner's function from
 * pr_reporter_create_relay, and it receives the messages in place of the host. */
void pr_reporter_init(const struct pr_test_request *request, PyObject *relay);
/* Returns the `test_file` member of the request, or an empty one for any other kind of request. */
struct pr_test_file_request pr_reporter_get_test_file();
/* Sends PR_MSG_LOADED, after which CPU time is charged to the first case. Later calls do nothing.
 */
void pr_reporter_send_loaded();
/* Marks the start of the next case's code, after any fixture that it shares with other cases. */
void pr_reporter_begin_case();
/* Completes `report` with the RPC status and the CPU time, and sends it. The list `keepalive` owns
 * the report's strings. Does not return after the last report. */
void pr_reporter_send_report(struct pr_report *report, PyObject *keepalive);
/* Sends `bytes` to the host as output of `stream` (1 or 2). */
void pr_reporter_send_output(int stream, struct pr_span bytes);
/* Returns a Python function that receives a sandbox's reports of unsealed tests. */
PyObject *pr_reporter_create_relay();
