/* containers.h: reads, replaces and compares the contents of mutable containers. Contents are a
 * flat list of items, in which the keys and values of a mapping alternate. All functions use the
 * methods of the value type's class, never those of a subclass. */
#pragma once

#include "guest/python/python.h"

#include "guest/rpc/value_types.h"

/* Returns a new list of the items of `container`. Raises ValueError if `type` is null. */
PyObject *pr_container_get_items(const struct pr_value_type *type, PyObject *container);

/* Replaces the contents of `container` with the untrusted list `items`. The decoder updates lists
 * itself, because it replaces only their changed suffix. */
[[nodiscard]] bool pr_container_set_items(const struct pr_value_type *type, PyObject *container,
                                          PyObject *items);

/* Returns true if an iterator may reference `container`. Replacing the contents affects such an
 * iterator differently than the operations that the peer performed. */
bool pr_container_may_have_iterator(PyObject *container);

/* Returns 1 if `container` still holds the items in `snapshot`, 0 if not, and -1 on failure. */
int pr_container_matches_snapshot(const struct pr_value_type *type, PyObject *container,
                                  PyObject *snapshot);
