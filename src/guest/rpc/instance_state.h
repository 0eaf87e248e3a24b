/* instance_state.h: reads and replaces the attributes of an instance of a value class, in its
 * __slots__ and its __dict__. No method of the class runs. The state is a flat list in which names
 * and values alternate. */
#pragma once

#include "guest/python/python.h"

/* Returns a new instance of `class` without attributes. */
PyObject *pr_instance_state_create_empty(PyObject *class);

bool pr_instance_state_is_empty(PyObject *instance);

/* Returns the state of `instance` as a new list. */
PyObject *pr_instance_state_get_items(PyObject *instance);

/* Returns true if `items` is certainly the state of `instance`. Allocates nothing. */
bool pr_instance_state_matches_items(PyObject *instance, PyObject *items);

/* Replaces the state of `instance` with the untrusted list `items`. In the test runner, a special
 * name, or a name that would shadow a method or a property, keeps its local value. */
[[nodiscard]] bool pr_instance_state_set_items(PyObject *instance, PyObject *items);
