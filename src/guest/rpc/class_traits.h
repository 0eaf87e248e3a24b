/* class_traits.h: describes the protocols that a class supports, as a bit set. A proxy can forward
 * every protocol, but libraries branch on which ones an object has. A class proxy therefore gets
 * only the protocols of its original class. */
#pragma once

#include "guest/python/python.h"

/* Returns the traits of the local `class`. */
int64_t pr_class_traits_detect(PyObject *class);

bool pr_class_traits_has_comparisons(int64_t traits);

bool pr_class_traits_has_dynamic_class(int64_t traits);

/* Adds the optional methods in `traits` to `namespace`, the namespace of a new class proxy, and
 * sets the inherited methods that are not in `traits` to None. collections.abc tests for None. */
[[nodiscard]] bool pr_class_traits_add_methods(int64_t traits, PyObject *namespace);

/* Clears the slots of `class_proxy` for the protocols that are not in `traits`. C code tests for a
 * null slot, and then raises Python's standard error. */
void pr_class_traits_clear_slots(int64_t traits, PyObject *class_proxy);
