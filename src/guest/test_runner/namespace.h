/* namespace.h: resolves the names in call cases and benchmark tests.
 *
 * The lookup order is: what the setup code defined or imported, the builtins, the name of the
 * submission's module, and the submission's attributes. The submission therefore cannot shadow a
 * name that a case relies on. The exception is a class from the setup code, which resolves to the
 * sandbox's copy so that isinstance works on the submission's objects. */
#pragma once

#include "guest/python/python.h"

/* Initializes this module. Call it in the zygote. */
[[nodiscard]] bool pr_namespace_init();
/* Executes the assignment's `setup` code. `module_name` names the submission's module, and must
 * stay valid until the process exits. */
[[nodiscard]] bool pr_namespace_run_setup(const char *module_name, const char *setup);
/* Adds the names that a benchmark's trusted `code` defines or imports, except the names under test.
 * Those are `entry_point`, or all functions and classes of `code` if `entry_point` is empty. A name
 * under test resolves to the submission even if it is also a builtin. Both strings must stay valid
 * until the process exits. */
[[nodiscard]] bool pr_namespace_add_trusted_code(const char *code, const char *entry_point);
/* Returns the globals dict of the cases, borrowed. */
PyObject *pr_namespace_get_globals();
/* Sets the submission's module, and steals the reference. While `module` is null, every name that
 * would resolve to the submission is missing. */
void pr_namespace_set_submission(PyObject *module);

/* Returns the code object for `expression`. `file_name` labels it in error messages. */
PyObject *pr_namespace_compile_expression(const char *expression, const char *file_name);
/* Evaluates `expression` and returns its value. `file_name` labels it in error messages. */
PyObject *pr_namespace_evaluate_expression(const char *expression, const char *file_name);
/* Executes `statements` and returns None. `file_name` labels them in error messages. */
PyObject *pr_namespace_execute_statements(const char *statements, const char *file_name);
/* Returns the first name that could not be resolved since the previous call, or null. */
PyObject *pr_namespace_take_missing_name();
