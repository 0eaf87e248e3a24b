#include "guest/rpc/call_log.h"

#include "guest/rpc/containers.h"
#include "guest/rpc/status.h"
#include "guest/rpc/value_types.h"

constexpr int MAX_OBJECT_COUNT = 120;
constexpr int MAX_SCALAR_SIZE = 2000; /* in characters, bytes or bits */

static struct {
    PyObject *text; /* null if there is no call */
    PyObject *code; /* the caller's code object, or null */
    int offset;     /* of the calling instruction in `code` */
    bool is_pending;
    uintptr_t result_address;
} last_call;

static bool has_short_repr(PyObject *value, int *object_count);

/* Applies has_short_repr to each of `items`. Steals `items`, which may be null after a failure. */
static bool have_short_reprs(PyObject *items, int *object_count) {
    cleanup_pyobject PyObject *owned = items;
    bool is_short = owned != nullptr;
    for (Py_ssize_t i = 0; is_short && i < PySequence_Fast_GET_SIZE(owned); i++)
        is_short = has_short_repr(PySequence_Fast_GET_ITEM(owned, i), object_count);
    return is_short;
}

/* Returns true if repr(value) is known to be fast and short, which excludes objects that a test
 * defines. Adds the number of visited objects to `object_count`. */
static bool has_short_repr(PyObject *value, int *object_count) {
    if (++*object_count > MAX_OBJECT_COUNT)
        return false;
    if (PyUnicode_CheckExact(value) || PyBytes_CheckExact(value))
        return PyObject_Length(value) <= MAX_SCALAR_SIZE;
    if (PyLong_CheckExact(value))
        return _PyLong_NumBits(value) <= MAX_SCALAR_SIZE;
    if (PyFloat_CheckExact(value) || PyBool_Check(value) || value == Py_None)
        return true;
    if (PyList_Check(value) || PyTuple_Check(value))
        return have_short_reprs(Py_NewRef(value), object_count);
    const struct pr_value_type *type = pr_value_type_find_for_class((PyObject *)Py_TYPE(value));
    if (!type || type->adapter)
        return false;
    Py_ssize_t length = PyObject_Length(value);
    PyErr_Clear();
    return length < MAX_OBJECT_COUNT &&
           have_short_reprs(type->contents ? pr_container_get_items(type, value)
                                           : pr_value_type_get_parts(type, value),
                            object_count);
}

/* Formats one argument. `keyword` is null for a positional argument. */
static PyObject *format_argument(PyObject *keyword, PyObject *value) {
    cleanup_pyobject PyObject *text =
        has_short_repr(value, &(int){0}) ? PyObject_Repr(value) : nullptr;
    PyErr_Clear();
    if (!text) {
        Py_ssize_t length = PyList_Check(value) || PyTuple_Check(value) ? Py_SIZE(value) : 0;
        text = PyUnicode_FromFormat(length ? "<%s of %zd items>" : "<%s>", Py_TYPE(value)->tp_name,
                                    length);
    }
    return text && keyword ? PyUnicode_FromFormat("%S=%U", keyword, text) : TAKE_PTR(text);
}

static PyObject *format_call(PyObject *name, PyObject *args, PyObject *keywords) {
    cleanup_pyobject PyObject *arguments = PyList_New(0);
    if (!arguments)
        return nullptr;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(args) && i < MAX_OBJECT_COUNT; i++)
        if (!pr_list_append_new(arguments, format_argument(nullptr, PyTuple_GET_ITEM(args, i))))
            return nullptr;
    PyObject *keyword, *value;
    for (Py_ssize_t position = 0; keywords && PyDict_Next(keywords, &position, &keyword, &value);)
        if (!pr_list_append_new(arguments, format_argument(keyword, value)))
            return nullptr;
    cleanup_pyobject PyObject *joined = PyUnicode_Join(PY_NAME(", "), arguments);
    return joined ? PyUnicode_FromFormat("%S(%U)", name, joined) : nullptr;
}

void pr_call_log_record_call(PyObject *name, PyObject *args, PyObject *keywords) {
    if (!pr_rpc_get_status()->logs_calls)
        return;
    pr_call_log_clear();
    if (!name)
        return;
    PyObject *text = format_call(name, args, keywords);
    PyErr_Clear();
    PyFrameObject *frame = PyEval_GetFrame();
    Py_XSETREF(last_call.text, text);
    Py_XSETREF(last_call.code, frame ? (PyObject *)PyFrame_GetCode(frame) : nullptr);
    last_call.offset = frame ? PyFrame_GetLasti(frame) : 0;
    last_call.is_pending = true;
}

/* Returns the address of the pending exception, which stays pending. */
static uintptr_t get_exception_address() {
    PyObject *type, *exception, *traceback;
    PyErr_Fetch(&type, &exception, &traceback);
    PyErr_NormalizeException(&type, &exception, &traceback);
    uintptr_t address = (uintptr_t)exception;
    PyErr_Restore(type, exception, traceback);
    return address;
}

void pr_call_log_record_result(PyObject *result) {
    if (!last_call.is_pending)
        return;
    last_call.is_pending = false;
    last_call.result_address = result ? (uintptr_t)result : get_exception_address();
}

void pr_call_log_clear() {
    Py_CLEAR(last_call.text);
    Py_CLEAR(last_call.code);
    last_call.is_pending = false;
    last_call.result_address = 0;
}

PyObject *pr_call_log_get_last_call() {
    return last_call.text;
}

PyObject *pr_call_log_get_call_site() {
    return last_call.code ? Py_BuildValue("Oi", last_call.code, last_call.offset)
                          : Py_NewRef(Py_None);
}

bool pr_call_log_is_last_result(PyObject *value) {
    return (uintptr_t)value == last_call.result_address;
}
