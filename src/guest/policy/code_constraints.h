/* code_constraints.h: checks an assignment's `rules`: what a solution must and must not use. The
 * check reads the AST, in a sandbox that runs none of the code. An uncertain use is decided in the
 * student's favor: it satisfies a requirement, and does not violate a prohibition. */
#pragma once

#include "guest/python/python.h"

/* Checks `source` and the modules of the submission that it imports. `submission_modules` maps
 * module names to sources, and may be null. Each of the null-terminated `constraints` is "-name"
 * (forbidden) or "+name" (required). Returns None, or raises PermissionError with the violations.
 * Leaves the garbage collector disabled. */
PyObject *pr_code_constraints_check_source(PyObject *source, PyObject *file_name,
                                           PyObject *submission_modules, char *const *constraints);
