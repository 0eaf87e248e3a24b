/* checker.h: loads and calls an assignment's checker, a Python function
 * check(input, expected, actual) that scores an answer. */
#pragma once

#include "guest/python/python.h"

#include "common/ipc/sandbox_protocol.h"

/* Executes the checker's `source`. Does nothing if `source` is empty. */
[[nodiscard]] bool pr_checker_load_source(const char *source, struct pr_error *err);
bool pr_checker_is_loaded();
/* Calls the checker and stores its verdict, credit and message in `report`, whose strings are valid
 * while the list `keepalive` exists. */
void pr_checker_check_answer(PyObject *input, PyObject *expected, PyObject *actual,
                             struct pr_report *report, PyObject *keepalive);
