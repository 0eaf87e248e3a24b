/* violations.h: creates, sorts and raises violations. A violation is a tuple (rule, message, hint,
 * line, column), whose line and column are 0 if it has no location.
 *
 * A check function returns a new reference to None if the operation is allowed, a new violation
 * without a location if it is not, and null on failure. */
#pragma once

#include "guest/python/python.h"

/* Returns a new violation of `rule` with the message "SUBJECT is not allowed by the 'NAME' policy".
 * `subject_format` is a format string for PyUnicode_FromFormat. */
PyObject *pr_violation_new(const char *rule, const char *hint, const char *subject_format, ...);

/* Returns a copy of `violation` at the location of the AST node `node`, which may be null. */
PyObject *pr_violation_add_location(PyObject *violation, PyObject *node);

struct pr_source_location {
    int line, column;
};

struct pr_source_location pr_violation_get_location(PyObject *violation);
bool pr_violation_has_rule(PyObject *violation, const char *rule);

/* Returns true if `check_result` is None. Otherwise raises the violation as an `exception_class`,
 * and returns false. Steals `check_result`. The exception is an ordinary one, so that code with a
 * fallback for ImportError or AttributeError continues to work. */
[[nodiscard]] bool pr_violation_enforce_check(PyObject *check_result, PyObject *exception_class);

/* Sorts the list `violations` by line and column. */
void pr_violations_sort_by_location(PyObject *violations);

/* Raises an `exception_class` that carries the non-empty list `violations`. Returns null. */
PyObject *pr_violations_raise_exception(PyObject *violations, PyObject *exception_class);

/* Returns a new reference to the list that `exception` carries, or null with no exception. */
PyObject *pr_violations_get_from_exception(PyObject *exception);
