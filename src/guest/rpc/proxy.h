/* proxy.h: the state and lifetime of a proxy, the local object that represents a handle for an
 * object of the peer. proxy_type.h defines what Python operations on a proxy do. */
#pragma once

#include "guest/python/python.h"

enum pr_proxy_flag : uint8_t {
    PR_PROXY_MODULE = 1,          /* represents the submission's module */
    PR_PROXY_UNDER_TEST = 2,      /* a test read the object from the submission's module */
    PR_PROXY_BINDS_AS_METHOD = 4, /* represents a Python function, which binds to an instance */
    PR_PROXY_DERIVED = 8,         /* an operator computed the object from the test's data */
    PR_PROXY_BOUND_METHOD = 16,
    PR_PROXY_BUILTIN_FUNCTION = 32,
};

/* Creates the base type of all proxies, with the name and the slots of `definition`. */
[[nodiscard]] bool pr_proxy_create_base_type(const PyTypeObject *definition);
PyTypeObject *pr_proxy_get_base_type();

/* Returns a new instance of `type`, the base type or a subclass, imported under the handle `id`.
 * Its destructor releases the handle. */
PyObject *pr_proxy_new(PyTypeObject *type, int64_t id);

bool pr_is_proxy(PyObject *object);
/* Returns true if `object` is a proxy without a class proxy: one for a function, a method or a
 * module. */
bool pr_proxy_is_function(PyObject *object);

int64_t pr_proxy_get_id(PyObject *proxy);

/* Returns a borrowed reference to the name of the attribute from which `proxy` was first read, or
 * null if it has none. */
PyObject *pr_proxy_get_name(PyObject *proxy);
/* Sets the name of `proxy`, unless it already has one. */
void pr_proxy_set_default_name(PyObject *proxy, PyObject *name);

/* Returns a new reference to the copy proxy that pr_proxy_set_copy last stored in `proxy`, or null
 * with no exception if it no longer exists. */
PyObject *pr_proxy_get_copy(PyObject *proxy);
/* Stores a weak reference to `copy`, if its class supports that. */
void pr_proxy_set_copy(PyObject *proxy, PyObject *copy);

/* Returns true if `object` is a proxy and has `flag`. */
bool pr_proxy_has_flag(PyObject *object, enum pr_proxy_flag flag);
void pr_proxy_set_flag(PyObject *proxy, enum pr_proxy_flag flag);
