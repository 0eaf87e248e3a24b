/* python.h: includes Python.h and adds helpers for the C API. Every guest file that uses Python
 * includes this header before any system header.
 *
 * Unless it takes a `struct pr_error`, a guest function reports failure by setting a Python
 * exception. A returned object is a new reference unless its comment says that it is borrowed. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "common/base/buffer.h"
#include "common/base/error.h"

static inline void pr_pyobject_freep(PyObject **object) {
    Py_CLEAR(*object);
}

#define cleanup_pyobject [[gnu::cleanup(pr_pyobject_freep)]]

struct pr_interned_name {
    const char *literal;
    PyObject *string;
};

/* Evaluates to a borrowed, interned str for `text`. The linker collects every use in the section
 * `pr_names`, so that the zygote can create all of the strings once. */
#define PY_NAME(text)                                                                              \
    ({                                                                                             \
        [[gnu::section("pr_names"), gnu::used, gnu::aligned(16)]]                                  \
        static struct pr_interned_name name_ = {.literal = text};                                  \
        name_.string;                                                                              \
    })

/* Creates the string of every PY_NAME. Call it once, after Python is initialized. */
[[nodiscard]] bool pr_intern_names();

/* Casts `function` for a PyMethodDef whose flags select another signature. */
#define PY_FUNCTION(function) ((PyCFunction)(void (*)())(function))

/* Returns a span that borrows the contents of the bytes object `bytes`. */
static inline struct pr_span pr_bytes_to_span(PyObject *bytes) {
    return (struct pr_span){PyBytes_AS_STRING(bytes), (size_t)PyBytes_GET_SIZE(bytes)};
}

static inline PyObject *pr_span_to_bytes(struct pr_span span) {
    return PyBytes_FromStringAndSize(span.data, (Py_ssize_t)span.size);
}

/* Decodes `span` as UTF-8, replacing invalid sequences with U+FFFD. */
static inline PyObject *pr_span_to_str(struct pr_span span) {
    return PyUnicode_DecodeUTF8(span.data, (Py_ssize_t)span.size, "replace");
}

/* Clears the pending exception and returns it with its traceback attached, or returns null if no
 * exception is pending. */
PyObject *pr_take_exception();
/* Clears the pending exception and stores it in `err` as a PR_SYSTEM error whose message starts
 * with `context`. Returns false. */
bool pr_error_set_from_python(struct pr_error *err, const char *context);
/* Like pr_error_set_from_python, for an exception from an assignment's setup code. The error kind
 * is PR_BAD_INPUT, because the assignment's author must fix it. */
bool pr_error_set_from_setup_code(struct pr_error *err);

/* Returns the attribute `name` of `object`. Returns null, with no exception pending, if `object` is
 * null or the lookup fails. */
PyObject *pr_get_optional_attribute(PyObject *object, const char *name);
/* Returns sys.modules[`name`], borrowed, or null with no exception pending. */
PyObject *pr_get_loaded_module(PyObject *name);
/* Returns the dict of the sys module, borrowed. */
PyObject *pr_get_sys_dict();
/* Imports `module_name` and returns its attribute `name`. */
PyObject *pr_import_attribute(const char *module_name, const char *name);
/* Returns the dict of the builtins module, which no policy restricts, borrowed. */
PyObject *pr_get_real_builtins();
/* Returns the unrestricted builtin `name`, borrowed, or null if there is none. */
PyObject *pr_get_builtin(const char *name);

/* Returns whether `object` is a str equal to `ascii`. */
bool pr_str_equals_ascii(PyObject *object, const char *ascii);
/* Returns whether `name` is a str that starts with two underscores and has more characters. */
bool pr_is_dunder(PyObject *name);
/* Appends `item` to `list` and steals the reference. Returns false if `item` is null, so that the
 * caller can pass the unchecked result of a constructor. */
[[nodiscard]] bool pr_list_append_new(PyObject *list, PyObject *item);
/* Returns the UTF-8 encoding of `string`, which is valid while the list `keepalive` exists. Never
 * fails: returns "" and clears any exception if `string` is null or is not a str. */
const char *pr_str_to_utf8(PyObject *string, PyObject *keepalive);
