/* identity_scan.h: detects a submission that can tell a copied argument from its original. Equal
 * numbers, strings and tuples that are one object in CPython arrive as separate objects, so
 * `first is second` may give a different answer in a sealed test. */
#pragma once

#include "guest/python/python.h"

/* Marks the connection as inexact if `code`, or a code object in it, uses `id`, or uses `is` with a
 * right operand that is not None, a bool or a builtin class. Never fails. */
void pr_identity_scan_check_code(PyObject *code);
