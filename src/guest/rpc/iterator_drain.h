/* iterator_drain.h: exhausts a remote iterator with one request when the test runner is certain to
 * exhaust it. list(generator) then runs at the sandbox's speed and under the sandbox's limits,
 * which stop an infinite generator.
 *
 * CPython calls __length_hint__ immediately before list, sorted or `*` consumes a whole iterator.
 */
#pragma once

#include "guest/python/python.h"

/* Implements __length_hint__ of a proxy. Records the calling instruction, and gives no hint. */
PyObject *pr_iterator_drain_record_hint(PyObject *proxy, PyObject *);
/* Implements tp_iternext of a proxy. */
PyObject *pr_iterator_drain_get_next_item(PyObject *proxy);
