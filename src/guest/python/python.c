#include "guest/python/python.h"

bool pr_intern_names() {
    extern struct pr_interned_name __start_pr_names[], __stop_pr_names[];
    for (struct pr_interned_name *name = __start_pr_names; name != __stop_pr_names; name++) {
        name->string = PyUnicode_InternFromString(name->literal);
        if (!name->string)
            return false;
    }
    return true;
}

PyObject *pr_take_exception() {
    cleanup_pyobject PyObject *type = nullptr, *value = nullptr, *traceback = nullptr;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    if (value && traceback)
        PyException_SetTraceback(value, traceback);
    return TAKE_PTR(value);
}

bool pr_error_set_from_python(struct pr_error *err, const char *context) {
    cleanup_pyobject PyObject *exception = pr_take_exception();
    cleanup_pyobject PyObject *keepalive = PyList_New(0),
                              *string = exception ? PyObject_Str(exception) : nullptr;
    return pr_error_set(err, PR_SYSTEM, "%s: %s: %s", context,
                        exception ? Py_TYPE(exception)->tp_name : "unknown error",
                        pr_str_to_utf8(string, keepalive));
}

bool pr_error_set_from_setup_code(struct pr_error *err) {
    pr_error_set_from_python(err, "the assignment's setup fails");
    err->kind = PR_BAD_INPUT;
    return false;
}

PyObject *pr_get_optional_attribute(PyObject *object, const char *name) {
    PyObject *value = object ? PyObject_GetAttrString(object, name) : nullptr;
    if (!value)
        PyErr_Clear();
    return value;
}

PyObject *pr_get_loaded_module(PyObject *name) {
    return PyDict_GetItem(PyImport_GetModuleDict(), name);
}

PyObject *pr_get_sys_dict() {
    static PyObject *dict;
    if (!dict)
        dict = PyModule_GetDict(pr_get_loaded_module(PY_NAME("sys")));
    return dict;
}

PyObject *pr_import_attribute(const char *module_name, const char *name) {
    cleanup_pyobject PyObject *module = PyImport_ImportModule(module_name);
    return module ? PyObject_GetAttrString(module, name) : nullptr;
}

PyObject *pr_get_real_builtins() {
    static PyObject *dict;
    if (!dict)
        dict = PyModule_GetDict(pr_get_loaded_module(PY_NAME("builtins")));
    return dict;
}

PyObject *pr_get_builtin(const char *name) {
    return PyDict_GetItemString(pr_get_real_builtins(), name);
}

bool pr_str_equals_ascii(PyObject *object, const char *ascii) {
    return PyUnicode_Check(object) && PyUnicode_CompareWithASCIIString(object, ascii) == 0;
}

bool pr_is_dunder(PyObject *name) {
    return PyUnicode_Check(name) && PyUnicode_GET_LENGTH(name) > 2 &&
           PyUnicode_READ_CHAR(name, 0) == '_' && PyUnicode_READ_CHAR(name, 1) == '_';
}

bool pr_list_append_new(PyObject *list, PyObject *item) {
    cleanup_pyobject PyObject *owned_item = item;
    return owned_item && PyList_Append(list, owned_item) == 0;
}

const char *pr_str_to_utf8(PyObject *string, PyObject *keepalive) {
    cleanup_pyobject PyObject *bytes =
        string && keepalive && PyUnicode_Check(string)
            ? PyUnicode_AsEncodedString(string, "utf-8", "backslashreplace")
            : nullptr;
    if (bytes && PyList_Append(keepalive, bytes) == 0)
        return PyBytes_AS_STRING(bytes);
    PyErr_Clear();
    return "";
}
