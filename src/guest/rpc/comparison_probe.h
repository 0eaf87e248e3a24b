/* comparison_probe.h: lets the submission's object compare itself, and checks its answer with
 * probes: operands for which a correct class must give the opposite answer. An object that passes
 * for a probe too causes a refusal. Only the test runner uses this module. */
#pragma once

#include "guest/python/python.h"

/* Returns the result of comparing `proxy` with the test's `data`. `comparison` is a rich comparison
 * code such as Py_EQ. */
PyObject *pr_probe_compare_with_data(PyObject *proxy, PyObject *data, int comparison);

/* Returns the result of comparing the proxies `left` and `right`. */
PyObject *pr_probe_compare_proxies(PyObject *left, PyObject *right, int comparison);

/* Checks that `difference`, the result of `left - right`, depends on the operand that is the test's
 * number. A test that computes `abs(result - 6)` would otherwise accept a constant 0. A
 * `difference` that is not a number is not checked. */
[[nodiscard]] bool pr_probe_check_difference(PyObject *left, PyObject *right, PyObject *difference);
