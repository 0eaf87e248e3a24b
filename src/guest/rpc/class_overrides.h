/* class_overrides.h: finds the methods that a subclass of a value type overrides, such as the
 * __lt__ of an int that counts comparisons. The peer's copy proxies may forward those methods. */
#pragma once

#include "guest/python/python.h"

/* Returns a new tuple of the names. It is empty for any other `class`. */
PyObject *pr_class_overrides_list_names(PyObject *class);
