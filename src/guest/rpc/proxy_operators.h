/* proxy_operators.h: comparisons and arithmetic on a proxy. In the test runner, these rules stop a
 * submission from deciding whether its result is correct:
 *
 * - An instance of a class that the test expects may use its own operators with the test's data.
 *   Its answers are probed; see comparison_probe.h.
 * - Any other proxy is never asked to compare itself with the test's data. The result of arithmetic
 *   with that data is a derived proxy, which cannot be ordered or converted. */
#pragma once

#include "guest/python/python.h"

PyNumberMethods *pr_proxy_operators_get_number_methods();

/* Raises a refusal and returns false if `self` is a derived proxy. */
[[nodiscard]] bool pr_proxy_operators_check_conversion(PyObject *self);

/* These functions implement tp_richcompare, sq_contains and __round__. */
PyObject *pr_forward_comparison(PyObject *self, PyObject *other, int comparison);
int pr_forward_contains(PyObject *self, PyObject *item);
PyObject *pr_forward_round(PyObject *self, PyObject *const *args, Py_ssize_t count);
