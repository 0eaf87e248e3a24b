/* compiler.h: the only path from source to code, for the submission and for everything that it
 * passes to eval, exec and compile. The source is parsed once, and the tree that passed the static
 * check is the one that is compiled. */
#pragma once

#include "guest/python/python.h"

/* The arguments of the builtin compile(). All objects are borrowed. */
struct pr_compile_options {
    PyObject *file_name, *mode;
    int flags, dont_inherit, optimize;
    PyObject *defined_names; /* may be null; see pr_static_check_find_violations */
};

/* Returns the options for compiling the module `file_name`. */
struct pr_compile_options pr_compiler_get_module_options(PyObject *file_name);

/* Returns the tree of `source` if it passes the static check, and raises the violations if not. In
 * an imported module, some violations are deferred; see deferred_violations.h. */
PyObject *pr_compiler_parse_source(PyObject *source, const struct pr_compile_options *options);

/* Checks and compiles `source`. Raises PermissionError with the violations, if there are any. With
 * PyCF_ONLY_AST, returns the tree without a check. */
PyObject *pr_compiler_compile_source(PyObject *source, const struct pr_compile_options *options);

/* Checks and compiles `source` like pr_compiler_compile_source. Returns a new tuple: the code of
 * the statements, and the code of a final expression or None. */
PyObject *pr_compiler_compile_execution(PyObject *source, struct pr_compile_options options);
