/* guards.h: stops the test runner from executing code that the submission supplies.
 *
 * This module installs an import hook, an audit hook and checked versions of eval, exec and
 * compile. It permits ordinary events itself, and passes the others to _proctor/guards.py. Most
 * requests cause no such event, and never load that module. */
#pragma once

#include "guest/python/python.h"

#include "common/ipc/sandbox_protocol.h"

/* Hides every directory except the libraries' from imports, if `request` is sealed and receives
 * untrusted data. Call it before any of the assignment's code runs. `request` must stay valid until
 * the process exits. */
[[nodiscard]] bool pr_guards_init(const struct pr_test_request *request);
/* Activates the other guards, if pr_guards_init has installed the first. Call it after the setup
 * code, which has no access to the submission. `submission` is the submission's module, or null if
 * there is none. `checker` is a _proctor.guards.Guards, or null to create one from the request when
 * it is first needed. */
[[nodiscard]] bool pr_guards_enable_checks(PyObject *submission, PyObject *checker);
/* Returns a new dict of eval, exec and compile functions that treat every caller as test code. Call
 * it after pr_guards_enable_checks. */
PyObject *pr_guards_create_test_builtins();
/* Returns whether `path` is a str that names a file or directory of the installed libraries. */
bool pr_guards_is_library_path(PyObject *path);
