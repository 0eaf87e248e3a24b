/* assignment_objects.h: the table of objects that the assignment defines in both processes, such as
 * the classes of `setup` or of a provided module. Each is sent as its index in the table, and the
 * receiver uses its own definition. An instance of a value class is sent by value; see
 * instance_state.h.
 *
 * The test runner adds objects to the table. Before its next request it binds them: it sends their
 * names, and the sandbox looks each name up. */
#pragma once

#include "guest/python/python.h"

[[nodiscard]] bool pr_assignment_objects_init();

/* In a test runner: adds the objects that the executed module with the dict `namespace` defines:
 * value classes, enums with their members, and sentinels, which are instances without state. The
 * sandbox has the same definitions in its module `sandbox_module_name`. Does nothing in a sandbox.
 */
[[nodiscard]] bool pr_assignment_objects_add_namespace(PyObject *namespace,
                                                       PyObject *sandbox_module_name);
/* Returns true if `object` is in the table, bound or not. */
bool pr_assignment_objects_contains(PyObject *object);

/* In a test runner: returns a new tuple that describes the objects added since the last call, or
 * null with no exception if there are none. */
PyObject *pr_assignment_objects_take_unbound_names();
/* In a sandbox: adds the objects that `names` describes. Returns a new tuple of the indexes of
 * those that exist. */
PyObject *pr_assignment_objects_resolve_names(PyObject *names);
/* In a test runner: binds the objects at the untrusted `indexes`, which the sandbox resolved. */
[[nodiscard]] bool pr_assignment_objects_bind_indexes(PyObject *indexes);

/* Returns the index of `object`, or -1 if it is not bound. */
int64_t pr_assignment_objects_find_index(PyObject *object);
/* Returns a borrowed reference, or null with no exception if `index` is not in the table. */
PyObject *pr_assignment_objects_find_object(int64_t index);

/* Returns true if `object` is a bound class whose instances are sent by value: they consist of
 * attributes alone, and no library code handles them. */
bool pr_is_value_class(PyObject *object);
