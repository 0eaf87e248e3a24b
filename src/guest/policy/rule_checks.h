/* rule_checks.h: checks one attribute, builtin or import against the compiled policy. The static
 * check, the prefilter and the run-time guards all use these functions, so they always agree. Names
 * must be exact strs. violations.h describes the result of a check function. */
#pragma once

#include "guest/python/python.h"

PyObject *pr_rule_check_attribute(PyObject *name);
PyObject *pr_rule_check_builtin(PyObject *name);

/* Checks `from module import member`, or `import module` if `member` is null. */
PyObject *pr_rule_check_import(PyObject *module, PyObject *member);
/* Returns true if pr_rule_check_import returns None. Never leaves an exception pending. */
bool pr_rule_allows_import(PyObject *module, PyObject *member);

/* Returns a new reference to the first part of `dotted_name`: "a" for "a.b.c". */
PyObject *pr_get_first_name_part(PyObject *dotted_name);
