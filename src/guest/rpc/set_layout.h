/* set_layout.h: copies a set together with its iteration order. That order depends on the history
 * of insertions and removals, so adding the same members to a new set may not reproduce it. The
 * layout is a bytes object that gives the state of each slot in the set's hash table. */
#pragma once

#include "guest/python/python.h"

/* Returns a new list of the members of `object`, a set or frozenset, followed by its layout. */
PyObject *pr_set_layout_get_items(PyObject *object);

/* Fills the empty `set` from `items`, an untrusted list as pr_set_layout_get_items returns. If the
 * layout is not valid for the members, they are added in the ordinary way. */
[[nodiscard]] bool pr_set_layout_fill_set(PyObject *set, PyObject *items);
