#include "guest/python/streams.h"

/* Replaces sys.stdin, for a descriptor that is not seekable at offset 0. The inherited object has
 * cached the fact that the zygote's stdin was seekable. */
static bool reopen_stdin() {
    cleanup_pyobject PyObject *stream =
        PyObject_CallFunction(pr_get_builtin("open"), "isisssO", STDIN_FILENO, "r", -1, "utf-8",
                              "surrogateescape", "\n", Py_False);
    cleanup_pyobject PyObject *buffer = stream ? PyObject_GetAttrString(stream, "buffer") : nullptr;
    cleanup_pyobject PyObject *raw = buffer ? PyObject_GetAttrString(buffer, "raw") : nullptr;
    return raw && PyObject_SetAttrString(raw, "name", PY_NAME("<stdin>")) == 0 &&
           PySys_SetObject("stdin", stream) == 0 && PySys_SetObject("__stdin__", stream) == 0;
}

static bool enable_line_buffering() {
    cleanup_pyobject PyObject *reconfigure =
        PyObject_GetAttrString(PySys_GetObject("stdout"), "reconfigure");
    cleanup_pyobject PyObject *keywords = Py_BuildValue("{sO}", "line_buffering", Py_True);
    cleanup_pyobject PyObject *result =
        reconfigure && keywords ? PyObject_VectorcallDict(reconfigure, nullptr, 0, keywords)
                                : nullptr;
    return result != nullptr;
}

bool pr_streams_reconfigure(bool interactive) {
    return (lseek(STDIN_FILENO, 0, SEEK_CUR) == 0 || reopen_stdin()) &&
           (!interactive || enable_line_buffering());
}

bool pr_stream_flush(PyObject *name) {
    cleanup_pyobject PyObject *stream = Py_XNewRef(PyDict_GetItem(pr_get_sys_dict(), name));
    if (!stream || stream == Py_None)
        return true;
    cleanup_pyobject PyObject *closed = PyObject_GetAttr(stream, PY_NAME("closed"));
    PyErr_Clear();
    if (closed == Py_True)
        return true;
    cleanup_pyobject PyObject *result = PyObject_CallMethodNoArgs(stream, PY_NAME("flush"));
    PyErr_Clear();
    return result != nullptr;
}

bool pr_streams_flush() {
    bool stdout_flushed = pr_stream_flush(PY_NAME("stdout"));
    pr_stream_flush(PY_NAME("stderr"));
    return stdout_flushed;
}
