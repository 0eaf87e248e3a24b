/* deferred_violations.h: postpones the violations in code that an import does not run, such as the
 * block under `if __name__ == "__main__"`. The block is replaced by a statement that raises its
 * first violation, so the refused code never runs, whatever the condition evaluates to. */
#pragma once

#include "guest/python/python.h"

/* Rewrites such blocks of the module `tree`, and removes their items from the sorted list
 * `violations`. Also removes the refused imports of a function that only such blocks name, which
 * the import guard still refuses. */
[[nodiscard]] bool pr_defer_violations(PyObject *tree, PyObject *violations);

/* The replacement statement imports a module with a reserved name. If `module_name` is such a name,
 * returns its violation, borrowed. Otherwise returns null with no exception. */
PyObject *pr_find_deferred_violation(PyObject *module_name);
