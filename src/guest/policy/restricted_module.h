/* restricted_module.h: wraps a module of which the policy's `views` allow only some attributes.
 * Reads and writes go to the real module, so that assigning sys.stdin takes effect. */
#pragma once

#include "guest/python/python.h"

[[nodiscard]] bool pr_restricted_module_init();

/* Returns a new reference to the wrapper for `module`, which is called `name`, or to `module`
 * itself if the policy does not restrict it. Each module has one wrapper. */
PyObject *pr_restricted_module_wrap(PyObject *name, PyObject *module);
