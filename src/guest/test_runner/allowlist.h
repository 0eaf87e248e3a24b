/* allowlist.h: the static half of exactness. Test code is exact if each name, attribute and import
 * that it uses is known to behave the same whether or not the submission shares its process. */
#pragma once

#include "guest/python/python.h"

/* Returns whether every code object in the tuple `codes` is exact. The code imports the submission
 * as `module_name`. `helper_names` is null or a set of the modules that are part of `codes`. Never
 * fails: the result after an error is false. */
bool pr_allowlist_accepts_code(PyObject *codes, PyObject *module_name, PyObject *helper_names);
