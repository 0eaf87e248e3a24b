/* remote_exception.h: raises an exception that the peer sent. An exception from the sandbox comes
 * with a report: the sandbox's untrusted statement of the verdict, line and policy violations. */
#pragma once

#include "guest/python/python.h"

#include "common/ipc/sandbox_protocol.h"

[[nodiscard]] bool pr_remote_exception_init();

/* In a sandbox: appends the report for `exception` to `out`, with line numbers in `file_name`. */
void pr_remote_exception_encode_report(struct pr_buffer *out, PyObject *exception,
                                       const char *file_name);

/* Raises the received `exception` and attaches `encoded_report`, which may be empty. In the test
 * runner, an exception that would end a test or a loop is replaced by a substitute; StopIteration
 * is exempt if `allows_stop_iteration`, or if the calling test names that class. Returns false,
 * with a different exception pending, if `exception` is not an exception or cannot be raised. */
[[nodiscard]] bool pr_remote_exception_raise(PyObject *exception, struct pr_span encoded_report,
                                             bool allows_stop_iteration);

/* Records a refusal if a StopIteration that the test was expected to catch ended a loop instead,
 * such as one over map(). Call it at the end of each test. */
void pr_remote_exception_check_stop_iterations();

bool pr_remote_exception_is_from_sandbox(PyObject *exception);

/* Returns true if `class` substitutes for KeyboardInterrupt, GeneratorExit or StopIteration. */
bool pr_remote_exception_is_substitute(PyObject *class);

/* If the sandbox raised `exception`, copies the verdict, error and violations of its report to
 * `report` and returns true. The strings in `report` live as long as the list `keep_alive`. */
bool pr_remote_exception_get_report(PyObject *exception, struct pr_report *report,
                                    PyObject *keep_alive);
