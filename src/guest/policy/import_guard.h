/* import_guard.h: enforces the import rule at run time, in two places. The guarded __import__ sees
 * every import statement, even for a loaded module, which never reaches a finder. A meta path
 * finder sees the first load of a module that bypasses __import__, as importlib.import_module does.
 */
#pragma once

#include "guest/python/python.h"

/* Installs the finder. It treats a frame whose builtins are `builtins_table` as submission code. */
[[nodiscard]] bool pr_import_guard_init(PyObject *builtins_table);

/* These functions replace __import__ and __lazy_import__. `builtin` is the real function. */
PyObject *pr_import_guard_handle_import(PyObject *builtin, PyObject *args, PyObject *keywords);
PyObject *pr_import_guard_handle_lazy_import(PyObject *builtin, PyObject *args, PyObject *keywords);
