#include "guest/rpc/exception_codec.h"

#include "guest/rpc/status.h"

/* The fields that builtin exceptions store outside `args`. Their setters validate them. */
static const struct {
    PyObject *const *class;
    const char *name;
} builtin_fields[] = {
    {&PyExc_StopIteration, "value"},
    {&PyExc_SystemExit, "code"},
    {&PyExc_OSError, "errno"},
    {&PyExc_OSError, "strerror"},
    {&PyExc_OSError, "filename"},
    {&PyExc_OSError, "filename2"},
    {&PyExc_ImportError, "msg"},
    {&PyExc_ImportError, "name"},
    {&PyExc_NameError, "name"},
    {&PyExc_AttributeError, "name"},
    {&PyExc_SyntaxError, "msg"},
    {&PyExc_SyntaxError, "filename"},
    {&PyExc_SyntaxError, "lineno"},
    {&PyExc_SyntaxError, "text"},
    {&PyExc_SyntaxError, "offset"},
    {&PyExc_BaseException, "__context__"},
    {&PyExc_BaseException, "__suppress_context__"},
};

static bool is_public_name(PyObject *name) {
    return PyUnicode_CheckExact(name) && PyUnicode_Tailmatch(name, PY_NAME("_"), 0, 1, -1) == 0;
}

static PyObject *get_fields(PyObject *exception) {
    cleanup_pyobject PyObject *fields = PyDict_New();
    if (!fields)
        return nullptr;
    PyObject *attributes = ((PyBaseExceptionObject *)exception)->dict, *name, *value;
    for (Py_ssize_t position = 0; attributes && PyDict_Next(attributes, &position, &name, &value);)
        if ((is_public_name(name) || pr_str_equals_ascii(name, "__notes__")) &&
            PyDict_SetItem(fields, name, value) != 0)
            return nullptr;
    PR_FOR_EACH(field, builtin_fields) {
        /* The context of a test's exception may be a failed assertion with an expected value. */
        if (field->class == &PyExc_BaseException && pr_rpc_is_test_runner())
            continue;
        cleanup_pyobject PyObject *field_value =
            PyErr_GivenExceptionMatches(exception, *field->class)
                ? pr_get_optional_attribute(exception, field->name)
                : nullptr;
        if (field_value && field_value != Py_None &&
            PyDict_SetItemString(fields, field->name, field_value) != 0)
            return nullptr;
    }
    return TAKE_PTR(fields);
}

PyObject *pr_exception_codec_get_parts(PyObject *exception) {
    cleanup_pyobject PyObject *cause = PyException_GetCause(exception);
    PyObject *args = ((PyBaseExceptionObject *)exception)->args;
    return Py_BuildValue("ONNO", Py_TYPE(exception), args ? PySequence_List(args) : PyList_New(0),
                         get_fields(exception), cause ? cause : Py_None);
}

PyObject *pr_exception_codec_create_empty(PyObject *class, PyObject *cause) {
    cleanup_pyobject PyObject *empty_tuple = PyTuple_New(0);
    PyObject *exception =
        ((PyTypeObject *)PyExc_BaseException)->tp_new((PyTypeObject *)class, empty_tuple, nullptr);
    /* CPython assumes that `msg` and `excs` of an exception group are never null. */
    if (exception && PyErr_GivenExceptionMatches(exception, PyExc_BaseExceptionGroup)) {
        ((PyBaseExceptionGroupObject *)exception)->msg = PyUnicode_New(0, 0);
        ((PyBaseExceptionGroupObject *)exception)->excs = Py_NewRef(empty_tuple);
    }
    /* `yield from` assumes the same of `value`. */
    if (exception && PyErr_GivenExceptionMatches(exception, PyExc_StopIteration))
        ((PyStopIterationObject *)exception)->value = Py_NewRef(Py_None);
    if (exception && PyExceptionInstance_Check(cause))
        PyException_SetCause(exception, Py_NewRef(cause));
    return exception;
}

static bool set_group_members(PyObject *group, PyObject *args) {
    PyObject *message, *sequence;
    if (!PyArg_ParseTuple(args, "UO", &message, &sequence))
        return false;
    if (!PyList_Check(sequence) && !PyTuple_Check(sequence))
        return pr_rpc_raise_malformed("the members of an exception group are not a sequence");
    cleanup_pyobject PyObject *members = PySequence_Tuple(sequence);
    if (!members)
        return false;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(members); i++)
        if (!PyExceptionInstance_Check(PyTuple_GET_ITEM(members, i)))
            return pr_rpc_raise_malformed("a member of an exception group is not an exception");
    Py_XSETREF(((PyBaseExceptionGroupObject *)group)->msg, Py_NewRef(message));
    Py_XSETREF(((PyBaseExceptionGroupObject *)group)->excs, TAKE_PTR(members));
    return true;
}

/* Runs __init__ of `class`, UnicodeDecodeError or UnicodeEncodeError, if the range in `args` lies
 * within the text. */
static bool init_unicode_error(PyObject *exception, PyObject *class, PyObject *args) {
    PyObject *encoding, *text, *reason;
    Py_ssize_t start, end;
    return PyArg_ParseTuple(args, class == PyExc_UnicodeDecodeError ? "USnnU" : "UUnnU", &encoding,
                            &text, &start, &end, &reason) &&
           start >= 0 && start < end &&
           end <= (PyBytes_Check(text) ? PyBytes_GET_SIZE(text) : PyUnicode_GET_LENGTH(text)) &&
           ((PyTypeObject *)class)->tp_init(exception, args, nullptr) == 0;
}

static bool set_fields(PyObject *exception, PyObject *fields) {
    cleanup_pyobject PyObject *attributes = PyObject_GenericGetDict(exception, nullptr);
    cleanup_pyobject PyObject *remaining = attributes ? PyDict_Copy(fields) : nullptr;
    if (!remaining)
        return false;
    PR_FOR_EACH(field, builtin_fields) {
        cleanup_pyobject PyObject *name = PyErr_GivenExceptionMatches(exception, *field->class)
                                              ? PyUnicode_FromString(field->name)
                                              : nullptr;
        PyObject *value = name ? PyDict_GetItem(remaining, name) : nullptr;
        if (value && (PyObject_GenericSetAttr(exception, name, value) != 0 ||
                      PyDict_DelItem(remaining, name) != 0))
            return false;
    }
    PyObject *name, *value;
    for (Py_ssize_t position = 0; PyDict_Next(remaining, &position, &name, &value);) {
        /* A name that the class defines would shadow a method, such as with_traceback. */
        bool is_allowed = is_public_name(name) ? !_PyType_Lookup(Py_TYPE(exception), name)
                                               : pr_str_equals_ascii(name, "__notes__");
        if (is_allowed && PyDict_SetItem(attributes, name, value) != 0)
            return false;
    }
    return true;
}

bool pr_exception_codec_set_state(PyObject *exception, PyObject *arguments, PyObject *fields) {
    cleanup_pyobject PyObject *args = PyList_AsTuple(arguments);
    if (!args || PyObject_GenericSetAttr(exception, PY_NAME("args"), args) != 0)
        return false;
    /* Failures are ignored here: a subclass may take different arguments, and its details then
     * remain available through the proxy for the original exception. */
    if (PyErr_GivenExceptionMatches(exception, PyExc_BaseExceptionGroup))
        set_group_members(exception, args);
    else if (PyErr_GivenExceptionMatches(exception, PyExc_UnicodeDecodeError))
        init_unicode_error(exception, PyExc_UnicodeDecodeError, args);
    else if (PyErr_GivenExceptionMatches(exception, PyExc_UnicodeEncodeError))
        init_unicode_error(exception, PyExc_UnicodeEncodeError, args);
    PyErr_Clear();
    return set_fields(exception, fields);
}
