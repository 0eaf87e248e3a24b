/* module_finder.h: an import finder and loader for the Python files among a job's input files. It
 * loads them from memory. The policy applies to the submission's modules, but not to the
 * assignment's. */
#pragma once

#include "guest/python/python.h"

/* Makes each top-level .py file of `file_list` importable. The first file with a name wins. */
[[nodiscard]] bool pr_module_finder_add_files(struct pr_span file_list);
bool pr_module_finder_is_assignment_module(PyObject *module_name);
/* Makes imports ignore the submission's modules until they are restored, so that none of them
 * shadows a library. */
[[nodiscard]] bool pr_module_finder_hide_submission_modules();
[[nodiscard]] bool pr_module_finder_restore_submission_modules();
/* Returns whether a file of the assignment or of the submission defines `module_name`. */
bool pr_module_finder_has_module(PyObject *module_name);
/* Installs the builtins for `module_name` in its `globals`, and returns the module's code. */
PyObject *pr_module_finder_compile_module(PyObject *module_name, PyObject *globals);
/* Returns a borrowed dict from the name of each of the submission's extra modules to its source, or
 * null if no module has been added. */
PyObject *pr_module_finder_get_submission_modules();
