/* test_kinds.h: sets up and runs a test request of any kind. The test runner calls these functions
 * with a proxy for the submission. For unsealed tests, the sandbox calls them with the real module.
 * Each `request` must stay valid until the process exits. */
#pragma once

#include "guest/python/python.h"

#include "common/ipc/sandbox_protocol.h"

/* Returns whether the test runner should raise its recursion limit for `request`. */
bool pr_tests_need_deep_recursion(const struct pr_test_request *request);
/* Runs the assignment's code that precedes the cases, such as its setup code and its checker. */
[[nodiscard]] bool pr_set_up_tests(const struct pr_test_request *request, struct pr_error *err);
/* Runs and reports every case of `request`. `submission` is the submission's module, or null if
 * there is none. The last report ends the process, so this returns only after an internal error,
 * with an exception pending. */
void pr_run_test_cases(const struct pr_test_request *request, PyObject *submission);
