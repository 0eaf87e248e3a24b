/* verdicts.h: records the outcome of a test in a report. The list `keepalive` owns the strings that
 * these functions store or return. None of the functions fails. */
#pragma once

#include "guest/python/python.h"

#include "common/ipc/sandbox_protocol.h"

/* Sets the verdict and the message of `report`, and clears any pending exception. `format` is for
 * PyUnicode_FromFormat. */
void pr_report_set_verdict(struct pr_report *report, enum pr_verdict verdict, PyObject *keepalive,
                           const char *format, ...);
/* Returns repr(`value`), or a placeholder if that raises. */
const char *pr_format_repr(PyObject *value, PyObject *keepalive);
/* Describes in `report` the `exception` that ended a test. Returns whether the submission raised
 * it. */
bool pr_report_describe_exception(PyObject *exception, struct pr_report *report,
                                  PyObject *keepalive);
/* Sets the module whose traceback frames belong to the submission. Only unsealed tests need it,
 * because they share a process with the submission. */
void pr_set_submission_module_name(const char *module_name);
/* Overrides `report` with the RPC failures that a test cannot suppress by catching an exception: a
 * refusal, a disconnection, a policy violation or a denied access. Also sets `is_exact`. */
void pr_report_apply_rpc_status(struct pr_report *report, PyObject *keepalive);
