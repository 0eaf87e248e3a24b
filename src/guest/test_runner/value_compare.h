/* value_compare.h: compares the value of a call with the expected value. */
#pragma once

#include "guest/python/python.h"

/* Returns whether `actual` == `expected`, with two extensions: a float or complex in `expected`
 * matches any number within `tolerance` of it, absolute or relative, and a numpy array is compared
 * as nested lists. Never fails: an exception is cleared and gives false. */
bool pr_compare_values(PyObject *actual, PyObject *expected, double tolerance);
