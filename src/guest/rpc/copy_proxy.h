/* copy_proxy.h: represents the peer's instance of a subclass of a value type or an exception. A
 * copy proxy is a local copy of the base value, which comparisons use. It also holds a proxy for
 * the original object, and forwards to it what the base class does not provide. */
#pragma once

#include "guest/python/python.h"

[[nodiscard]] bool pr_copy_proxy_init();

/* Attaches `proxy`, which represents the original object, to `copy`. */
[[nodiscard]] bool pr_copy_proxy_set_original(PyObject *copy, PyObject *proxy);
/* Returns a borrowed reference to the proxy for the original of `object`, or null with no exception
 * if `object` is not a copy proxy. */
PyObject *pr_copy_proxy_get_original(PyObject *object);

/* Adds the methods of every copy proxy to `namespace`, the namespace of a new class proxy. */
[[nodiscard]] bool pr_copy_proxy_add_methods(PyObject *namespace);

/* In a sandbox: makes the instances of `class_proxy` forward the methods in the tuple `names`, and
 * report their apparent class. */
[[nodiscard]] bool pr_copy_proxy_adapt_test_class(PyObject *class_proxy, PyObject *names);

/* In a test runner: makes the instances of `class_proxy` forward those methods in the untrusted
 * tuple `names` that store or fetch a container's items, and so decide no assertion. */
[[nodiscard]] bool pr_copy_proxy_forward_item_methods(PyObject *class_proxy, PyObject *names);

/* Makes the instances of `class_proxy` forward the methods that the original class overrides, and
 * its operators if it is an expected class. A test that imports such a class intends to test them,
 * for example a stack's `append`. */
[[nodiscard]] bool pr_copy_proxy_forward_overrides(PyObject *class_proxy);
