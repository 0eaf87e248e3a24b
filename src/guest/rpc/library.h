/* library.h: identifies modules, classes and functions that both processes can import by name. The
 * sandbox trusts the test runner and resolves any such name. The test runner resolves only
 * exception classes and a fixed list of inert classes, because another name could make it run code
 * that the submission chose. */
#pragma once

#include "guest/python/python.h"

/* Marks `module` as part of the assignment or the submission, so that it is never treated as a
 * library, whatever its name. */
[[nodiscard]] bool pr_library_exclude_module(PyObject *module);

/* Returns a borrowed reference to the loaded library module `name`, or null with no exception. */
PyObject *pr_library_find_module(PyObject *name);

/* Returns a new tuple (module name, qualified name) that resolves to `object` in a library, or null
 * with no exception. The qualified name of a module is empty. */
PyObject *pr_library_get_name(PyObject *object);

/* Imports `module_name` and returns a new reference to its attribute `qualified_name`. */
PyObject *pr_library_import_object(PyObject *module_name, PyObject *qualified_name);

/* Returns true if the untrusted names identify an inert class: an abstract class, or a base class
 * such as Enum, through which no caller can run code. */
bool pr_library_is_inert_class_name(PyObject *module_name, PyObject *class_name);

/* Returns a borrowed reference to the subclass of Exception `class_name` in the loaded library
 * `module_name`, or null with no exception. The exceptions of test frameworks are never returned.
 */
PyObject *pr_library_find_exception_class(PyObject *module_name, PyObject *class_name);
