/* usage_analysis.h: lists the language features and library names that a program uses. A name that
 * the program defines does not count as a use of the builtin with that name. */
#pragma once

#include "guest/python/python.h"

/* Returns a new dict that maps each name that `tree` uses to a list of (line, column). The names
 * are keywords, constructs such as "recursion", builtins, ".attribute", and the full names of
 * modules and their members. With `over_approximate`, an uncertain use counts too. Requires
 * pr_ast_nodes_init. */
PyObject *pr_analyze_usage(PyObject *tree, bool over_approximate);
