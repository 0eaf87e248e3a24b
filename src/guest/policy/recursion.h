/* recursion.h: finds a cycle in a program's call graph. */
#pragma once

#include "guest/python/python.h"

/* Returns a borrowed reference to the AST node of a function that can reach itself, None if there
 * is none, or null on failure. `call_graph` maps each function's name to a tuple (AST node, set of
 * the names that the function references). */
PyObject *pr_find_recursive_function(PyObject *call_graph);
