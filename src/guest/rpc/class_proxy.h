/* class_proxy.h: the state of a class proxy, the local class that represents a class of the peer.
 * A class proxy contains none of the original's code. It derives from the local type of its
 * instances: the proxy base type, a value type or an exception. class_proxy_type.h creates class
 * proxies and defines what Python operations on them do. */
#pragma once

#include "guest/python/python.h"

/* A class as the peer described it. All members are untrusted and borrowed. */
struct pr_class_description {
    int64_t id, traits;
    PyObject *name, *module;
    PyObject *ancestors;     /* a tuple: the MRO without the class itself */
    PyObject *library_class; /* the same class as this process imported it, or None */
    PyObject *overrides;     /* a tuple; see class_overrides.h */
};

/* Creates the metaclass of all class proxies, with the name and the slots of `definition`. */
[[nodiscard]] bool pr_class_proxy_create_metaclass(const PyTypeObject *definition);
PyTypeObject *pr_class_proxy_get_metaclass();

/* Returns a new class namespace that holds the state of the class proxy for `description`. */
PyObject *pr_class_proxy_create_namespace(const struct pr_class_description *description,
                                          bool has_comparisons);

/* Returns true for a class proxy, and false for any other object, a local subclass included. */
bool pr_is_class_proxy(PyObject *object);
int64_t pr_class_proxy_get_id(PyObject *class_proxy);
/* Returns true if the instances of `class_proxy` are proxies, not copy proxies. */
bool pr_class_proxy_has_proxy_instances(PyObject *class_proxy);

/* Returns true if `class` is a class proxy whose original defines comparison methods. */
bool pr_class_proxy_has_comparisons(PyObject *class);
/* Returns true if `class` is a class proxy that a test read from the submission's module. */
bool pr_class_proxy_is_under_test(PyObject *class);
[[nodiscard]] bool pr_class_proxy_mark_under_test(PyObject *class_proxy);

/* Returns true if a test read `class` or one of its ancestors under a capitalized name. The test
 * then expects instances of the submission's class, which may define its own operators. */
bool pr_class_proxy_is_expected_class(PyObject *class);
[[nodiscard]] bool pr_class_proxy_mark_expected_class(PyObject *class_proxy);

/* Returns true if the instances of the original of `class` choose their __class__, as mocks do. */
bool pr_class_proxy_has_dynamic_class(PyObject *class);
[[nodiscard]] bool pr_class_proxy_mark_dynamic_class(PyObject *class_proxy);

/* In a sandbox: returns a new reference to the __class__ of the instances of `class`. If the
 * original derives from local classes, such as Enum, that is a second class proxy for it, which
 * really derives from them, so that isinstance finds them. */
PyObject *pr_class_proxy_get_apparent_class(PyObject *class);

/* Returns a borrowed reference to the local library class that `class` represents, or to `class`
 * itself if there is none. */
PyObject *pr_class_proxy_get_library_class(PyObject *class);

/* Returns the MRO that `class` has in the process that defined it, as a new tuple. `class` may be
 * any class. */
PyObject *pr_class_proxy_get_mro(PyObject *class);
