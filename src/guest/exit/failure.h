/* failure.h: converts an uncaught exception to a verdict and a report for the host. */
#pragma once

#include "guest/python/python.h"

#include "common/ipc/sandbox_protocol.h"

/* Omits the traceback from all later reports. Formatting one takes longer than most runs. */
void pr_disable_tracebacks();
/* Removes the frames of the traceback of `exception` that precede the first frame in `file_name`.
 * Returns false, and changes nothing, if no frame is in that file. */
bool pr_trim_traceback_to_file(PyObject *exception, const char *file_name);
/* Sets the verdict, error and violations of `report` from `exception`, with line numbers that refer
 * to `file_name`. The report's strings are valid while the list `keepalive` exists. Never fails: a
 * field that cannot be read stays empty. */
void pr_describe_failure(PyObject *exception, const char *file_name, struct pr_report *report,
                         PyObject *keepalive);
/* Adjusts a `report` from pr_describe_failure for an `exception` that compilation raised. */
void pr_classify_compile_error(PyObject *exception, struct pr_report *report);
