/* case_inputs.h: keeps the data from which a call case computes its expected value out of the
 * submission's reach. With `DATA` from the setup code, the case {call: my_sort(DATA), expect:
 * sorted(DATA)} must fail for a function that empties its argument, in this case or an earlier one.
 */
#pragma once

#include "guest/python/python.h"

/* Returns whether the expression `code` reads a variable or a function of `globals`. */
bool pr_case_inputs_are_read_by_code(PyObject *code, PyObject *globals);
/* Saves a copy of the data in `globals`. Call it before the first case. */
[[nodiscard]] bool pr_case_inputs_save_globals(PyObject *globals);
/* Evaluates the code objects `call` and `expect` in `globals`, and returns the tuple (actual,
 * expected). If `expect` reads data that `call` can pass to the submission, each gets its own copy
 * of that data, as it was saved or as `call` assigned it. */
PyObject *pr_case_inputs_evaluate_case(PyObject *call, PyObject *expect, PyObject *globals);
