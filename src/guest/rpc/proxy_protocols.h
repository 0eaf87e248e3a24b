/* proxy_protocols.h: the protocols of a proxy that are implemented by calling a method of the
 * original object: `with`, `await`, asynchronous iteration, paths, rounding, copying and
 * descriptors. */
#pragma once

#include "guest/python/python.h"

/* Returns the optional protocol methods, terminated by a row with a null name. A class proxy gets
 * those that its original class has. */
PyMethodDef *pr_proxy_protocols_get_methods();

/* Returns false in the test runner for the methods of a descriptor. They would give the submission
 * every object of the class in which a test stores a result. */
bool pr_proxy_protocols_is_permitted(const PyMethodDef *method);

/* Records the exception classes in the tuple `args`, which a test passes to the submission. Until
 * the end of the test, a context manager may suppress their instances. */
void pr_proxy_protocols_record_exception_classes(PyObject *args);
void pr_proxy_protocols_clear_exception_classes();

/* Returns a new local coroutine that runs the peer's awaitable `proxy`. */
PyObject *pr_proxy_protocols_create_coroutine(PyObject *proxy);

/* Implements __deepcopy__, or __copy__ if `memo` is null. The owner makes the copy. */
PyObject *pr_forward_copy(PyObject *self, PyObject *memo);
