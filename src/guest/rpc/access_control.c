#include "guest/rpc/access_control.h"

#include "guest/rpc/status.h"

/* Returns a borrowed reference to the class, or null if `module_name` is not loaded. */
static PyTypeObject *find_loaded_class(PyObject *module_name, PyObject *class_name) {
    PyObject *module = pr_get_loaded_module(module_name);
    PyObject *class = module && PyModule_Check(module)
                          ? PyDict_GetItem(PyModule_GetDict(module), class_name)
                          : nullptr;
    return class && PyType_Check(class) ? (PyTypeObject *)class : nullptr;
}

static bool is_instance_or_subclass(PyObject *object, PyTypeObject *class) {
    return class && (PyObject_TypeCheck(object, class) ||
                     (PyType_Check(object) && PyType_IsSubtype((PyTypeObject *)object, class)));
}

static bool is_pytest_object(PyObject *object) {
    cleanup_pyobject PyObject *module =
        pr_get_optional_attribute((PyObject *)Py_TYPE(object), "__module__");
    return module && PyUnicode_Check(module) &&
           PyUnicode_Tailmatch(module, PY_NAME("_pytest."), 0, PY_SSIZE_T_MAX, -1) == 1 &&
           !pr_str_equals_ascii(module, "_pytest._py.path");
}

/* Returns true if the tests' globals or verdicts are reachable from `object`. */
static bool exposes_test_state(PyObject *object) {
    return PyFrame_Check(object) || PyCode_Check(object) || PyTraceBack_Check(object) ||
           PyModule_Check(object) || is_pytest_object(object) ||
           is_instance_or_subclass(
               object, find_loaded_class(PY_NAME("unittest.case"), PY_NAME("TestCase")));
}

bool pr_access_check_export(PyObject *object) {
    return !exposes_test_state(object) ||
           pr_rpc_raise_refusal("a test's %.80s is never given to the submission",
                                Py_TYPE(object)->tp_name);
}

bool pr_access_is_operator_name(const char *name) {
    static const char *const operators[] = {
        "add__",   "sub__",    "mul__",     "matmul__",  "truediv__",  "floordiv__",
        "mod__",   "divmod__", "pow__",     "lshift__",  "rshift__",   "and__",
        "or__",    "xor__",    "neg__",     "pos__",     "abs__",      "invert__",
        "round__", "bool__",   "format__",  "missing__", "reversed__", "call__",
        "iter__",  "len__",    "getitem__", "setitem__", "delitem__",  "contains__",
        "eq__",    "ne__",     "lt__",      "le__",      "gt__",       "ge__"};
    if (strncmp(name, "__", 2) != 0)
        return false;
    bool may_have_prefix = name[2] == 'r' || name[2] == 'i';
    PR_FOR_EACH(suffix, operators) {
        if (strcmp(name + 2, *suffix) == 0 || (may_have_prefix && strcmp(name + 3, *suffix) == 0))
            return true;
    }
    return false;
}

/* Returns true for the attributes that decorators copy, for those of enums, and for the methods
 * that an operator or a statement can call anyway. */
static bool is_readable_special_name(const char *name) {
    if (pr_access_is_operator_name(name))
        return true;
    static const char *const readable_names[] = {"__name__",        "__qualname__",
                                                 "__doc__",         "__module__",
                                                 "__annotations__", "__next__",
                                                 "__enter__",       "__exit__",
                                                 "__aenter__",      "__aexit__",
                                                 "__aiter__",       "__anext__",
                                                 "__fspath__",      "__hash__",
                                                 "__str__",         "__repr__",
                                                 "__class__",       "__get__",
                                                 "__set__",         "__delete__",
                                                 "__set_name__",    "__isabstractmethod__",
                                                 "__members__",     "_name_",
                                                 "_value_"};
    PR_FOR_EACH(readable_name, readable_names) {
        if (strcmp(name, *readable_name) == 0)
            return true;
    }
    return false;
}

/* Returns true if `name` belongs to the mock API of `object`. Through that API a submission could
 * read the expected calls or rewrite the recorded ones. Autospec functions have the API too. */
static bool is_mock_api_attribute(PyObject *object, PyObject *name) {
    PyTypeObject *mock = find_loaded_class(PY_NAME("unittest.mock"), PY_NAME("NonCallableMock"));
    if (PyMethod_Check(object))
        object = PyMethod_GET_FUNCTION(object);
    if (PyFunction_Check(object))
        return mock && PyObject_HasAttr(object, PY_NAME("mock"));
    const char *utf8_name = PyUnicode_AsUTF8(name);
    return is_instance_or_subclass(object, mock) &&
           (_PyType_Lookup(mock, name) || strcmp(utf8_name, "method_calls") == 0 ||
            strncmp(utf8_name, "await_", strlen("await_")) == 0 ||
            strncmp(utf8_name, "assert_", strlen("assert_")) == 0);
}

bool pr_access_is_function_interface(PyObject *object, PyObject *name) {
    static const char *const names[] = {"__signature__", "__defaults__", "__kwdefaults__",
                                        "__code__", "__dict__"};
    PyObject *function = PyMethod_Check(object) ? PyMethod_GET_FUNCTION(object) : object;
    if (!PyFunction_Check(function) || !PyUnicode_CheckExact(name))
        return false;
    PR_FOR_EACH(candidate, names) {
        if (pr_str_equals_ascii(name, *candidate))
            return !is_mock_api_attribute(object, name);
    }
    return false;
}

/* Returns true for the documented attributes of a named tuple, which start with an underscore. */
static bool is_named_tuple_attribute(PyObject *object, const char *name) {
    static const char *const names[] = {"_asdict", "_field_defaults", "_fields", "_make",
                                        "_replace"};
    PR_FOR_EACH(candidate, names) {
        if (strcmp(name, *candidate) == 0)
            return is_instance_or_subclass(object, &PyTuple_Type);
    }
    return false;
}

static bool is_public_attribute(PyObject *object, PyObject *name, const char *utf8_name) {
    /* str.format is excluded because a format string can read any attribute, private ones too. */
    return *utf8_name != '_' && !is_mock_api_attribute(object, name) &&
           !(is_instance_or_subclass(object, &PyUnicode_Type) &&
             strncmp(utf8_name, "format", strlen("format")) == 0);
}

bool pr_access_check_attribute(PyObject *object, PyObject *name, bool is_read) {
    const char *utf8_name = PyUnicode_CheckExact(name) ? PyUnicode_AsUTF8(name) : nullptr;
    PyErr_Clear();
    if (utf8_name && ((is_read && (is_readable_special_name(utf8_name) ||
                                   is_named_tuple_attribute(object, utf8_name))) ||
                      is_public_attribute(object, name, utf8_name)))
        return true;
    /* Libraries probe for private names and continue, so a denial affects the verdict only if the
     * test ends with an error. */
    if (utf8_name && !*pr_rpc_get_status()->denial && (!is_read || PyObject_HasAttr(object, name)))
        pr_rpc_record_denial("the submission accessed the attribute '%.80s' of the test's %.80s, "
                             "but may access only public attributes",
                             utf8_name, Py_TYPE(object)->tp_name);
    PyErr_SetString(PyExc_AttributeError,
                    "only the public attributes of a test's object are accessible");
    return false;
}
