/* static_check.h: finds policy violations in an AST, without modifying it. Code that it cannot
 * decide passes, because the builtins table and the import guard enforce the same rules at run
 * time.
 */
#pragma once

#include "guest/python/python.h"

/* Returns a new list of the violations in `tree`, sorted by location. `defined_names` is a dict of
 * the globals that exist before the code runs. It is null if they are unknown, as for the argument
 * of eval; denied builtins are then refused only at run time. */
PyObject *pr_static_check_find_violations(PyObject *tree, PyObject *defined_names);
