/* forwarding.h: the slot functions that proxies and class proxies have in common. Each forwards a
 * Python operation on `self` to the peer, and has the contract of its CPython slot. */
#pragma once

#include "guest/python/python.h"

/* Returns a new reference to the class that the original of `proxy` has, as far as this process has
 * that class, and otherwise to the class proxy. */
PyObject *pr_forward_get_class(PyObject *proxy);

/* Marks `class_proxy` as a class that the test named or defined. */
[[nodiscard]] bool pr_forward_mark_expected_class(PyObject *class_proxy);

/* Also marks an object that is read from the submission's module as under test. */
PyObject *pr_forward_getattr(PyObject *self, PyObject *name);
int pr_forward_setattr(PyObject *self, PyObject *name, PyObject *value);

/* Also records the call in the call log. In data-only mode, refuses to pass arguments to an object
 * that is not under test. */
PyObject *pr_forward_call(PyObject *self, PyObject *args, PyObject *keywords);

PyObject *pr_forward_iter(PyObject *self);
PyObject *pr_forward_getitem(PyObject *self, PyObject *key);
int pr_forward_setitem(PyObject *self, PyObject *key, PyObject *value);
Py_ssize_t pr_forward_length(PyObject *self);
PyObject *pr_forward_dir(PyObject *self, PyObject *);
