/* access_control.h: decides which of the test runner's objects and attributes a submission may
 * access. The checks raise an exception when they return false. */
#pragma once

#include "guest/python/python.h"

/* Returns true if the sandbox may receive a handle for `object`. */
[[nodiscard]] bool pr_access_check_export(PyObject *object);

/* Returns true if the sandbox may read (`is_read`) or modify the attribute `name` of `object`.
 * `name` is untrusted and may have any type. */
[[nodiscard]] bool pr_access_check_attribute(PyObject *object, PyObject *name, bool is_read);

/* Returns true if `object` is a function or a method other than a mock, and the untrusted `name` is
 * an attribute that describes how to call it. The sandbox may read a copy of such an attribute. */
bool pr_access_is_function_interface(PyObject *object, PyObject *name);

/* Returns true for the special method of an operator, in its plain, reflected or in-place form. */
bool pr_access_is_operator_name(const char *name);
