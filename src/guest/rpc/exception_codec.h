/* exception_codec.h: splits an exception into parts and rebuilds it. No constructor runs, because a
 * subclass may take different arguments, and some builtin constructors do not validate theirs.
 *
 * The argument list and the field dict are containers, which are filled at the end of a message. An
 * exception is therefore created empty and gets its state later. All parts are untrusted. */
#pragma once

#include "guest/python/python.h"

/* Returns a new tuple (class, list of arguments, dict of fields, cause or None). */
PyObject *pr_exception_codec_get_parts(PyObject *exception);

/* Returns a new instance of the exception class `class`. `cause` is ignored unless it is an
 * exception. */
PyObject *pr_exception_codec_create_empty(PyObject *class, PyObject *cause);

/* Sets the state of `exception` from the list `arguments` and the dict `fields`. */
[[nodiscard]] bool pr_exception_codec_set_state(PyObject *exception, PyObject *arguments,
                                                PyObject *fields);
