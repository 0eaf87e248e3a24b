/* request.h: builds the operands of a request to the peer, and validates its result. */
#pragma once

#include "guest/python/python.h"

#include "guest/rpc/operations.h"

/* Requests `operation` and returns its result. `third`, or `second` and `third`, may be null. */
PyObject *pr_request_object(enum pr_operation operation, PyObject *first, PyObject *second,
                            PyObject *third);

/* Requests an operation that gives a hash or a non-negative integer. `second` may be null. Returns
 * -1 on failure. */
Py_ssize_t pr_request_integer(enum pr_operation operation, PyObject *first, PyObject *second);

/* Requests an operation that gives a truth value. `second` may be null. Returns 1, 0, or -1 on
 * failure. */
int pr_request_boolean(enum pr_operation operation, PyObject *first, PyObject *second);

/* Calls `function`, a proxy or a library function, in the peer. `keywords` may be null. See
 * pr_remote_exception_raise for `allows_stop_iteration`. */
PyObject *pr_request_call(PyObject *function, PyObject *args, PyObject *keywords,
                          bool allows_stop_iteration);

/* Calls pr_request_call with `allows_stop_iteration` false. */
PyObject *pr_rpc_call_function(PyObject *function, PyObject *args, PyObject *keywords);
