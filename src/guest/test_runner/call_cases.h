/* call_cases.h: runs or validates one case of a call test or a benchmark. Each function stores the
 * outcome in `report`, whose strings are valid while the list `keepalive` exists. */
#pragma once

#include "guest/python/python.h"

#include "common/ipc/sandbox_protocol.h"

/* Saves the variables of the setup code, if the `expect` of a case of `request` reads them. */
[[nodiscard]] bool pr_call_cases_save_inputs(const struct pr_test_request *request);
/* Evaluates the case's `call` and compares the outcome with its `expect` or `raises`. */
void pr_call_case_run_expression(const struct pr_test_case *test_case, struct pr_report *report,
                                 PyObject *keepalive);
/* Executes the case's `call` as statements, which pass if they raise no exception. */
void pr_call_case_run_statements(const struct pr_test_case *test_case, struct pr_report *report,
                                 PyObject *keepalive);
/* Checks, with no submission, that `test_case` of `request` is well formed. If it is not, the
 * report's message explains the mistake to the assignment's author. */
void pr_call_case_validate_syntax(const struct pr_test_request *request,
                                  const struct pr_test_case *test_case, struct pr_report *report,
                                  PyObject *keepalive);
