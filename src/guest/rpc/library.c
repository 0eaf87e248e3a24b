#include "guest/rpc/library.h"

#define EXCLUDED_KEY PY_NAME("__proctor_own__")

bool pr_library_exclude_module(PyObject *module) {
    return PyDict_SetItem(PyModule_GetDict(module), EXCLUDED_KEY, Py_True) == 0;
}

PyObject *pr_library_find_module(PyObject *name) {
    PyObject *module = name && PyUnicode_CheckExact(name) ? pr_get_loaded_module(name) : nullptr;
    bool is_library = module && PyModule_Check(module) && !pr_str_equals_ascii(name, "__main__") &&
                      !PyDict_GetItem(PyModule_GetDict(module), EXCLUDED_KEY);
    return is_library ? module : nullptr;
}

static PyObject *resolve_qualified_name(PyObject *module, PyObject *qualified_name) {
    cleanup_pyobject PyObject *object = Py_NewRef(module);
    cleanup_pyobject PyObject *parts = PyUnicode_GET_LENGTH(qualified_name) > 0
                                           ? PyUnicode_Split(qualified_name, PY_NAME("."), -1)
                                           : PyList_New(0);
    for (Py_ssize_t i = 0; parts && object && i < PyList_GET_SIZE(parts); i++)
        Py_SETREF(object, PyObject_GetAttr(object, PyList_GET_ITEM(parts, i)));
    return parts ? TAKE_PTR(object) : nullptr;
}

/* Looks `class` up in the module `types`. Classes such as those of generators and functions have
 * the __module__ "builtins", but are not attributes of that module. */
static PyObject *find_name_in_types_module(PyObject *class) {
    PyObject *types = pr_library_find_module(PY_NAME("types")), *name, *value;
    for (Py_ssize_t position = 0;
         types && PyDict_Next(PyModule_GetDict(types), &position, &name, &value);)
        if (value == class)
            return PyTuple_Pack(2, PY_NAME("types"), name);
    return nullptr;
}

PyObject *pr_library_get_name(PyObject *object) {
    bool is_module = PyModule_Check(object), is_method = Py_IS_TYPE(object, &PyMethodDescr_Type);
    if (!is_module && !is_method && !PyType_Check(object) && !PyFunction_Check(object) &&
        !PyCFunction_Check(object))
        return nullptr;
    cleanup_pyobject PyObject *module_name =
        pr_get_optional_attribute(is_method ? (PyObject *)PyDescr_TYPE(object) : object,
                                  is_module ? "__name__" : "__module__");
    PyObject *module = pr_library_find_module(module_name);
    if (!module)
        return nullptr;
    cleanup_pyobject PyObject *name =
        is_module ? Py_NewRef(PY_NAME("")) : pr_get_optional_attribute(object, "__qualname__");
    cleanup_pyobject PyObject *resolved =
        name && PyUnicode_CheckExact(name) ? resolve_qualified_name(module, name) : nullptr;
    PyErr_Clear();
    if (resolved == object)
        return PyTuple_Pack(2, module_name, name);
    return PyType_Check(object) && pr_str_equals_ascii(module_name, "builtins")
               ? find_name_in_types_module(object)
               : nullptr;
}

PyObject *pr_library_import_object(PyObject *module_name, PyObject *qualified_name) {
    if (!PyUnicode_CheckExact(module_name) || !PyUnicode_CheckExact(qualified_name))
        return PyErr_Format(PyExc_TypeError,
                            "the module name and qualified name of a library object must be str");
    cleanup_pyobject PyObject *module = PyImport_Import(module_name);
    return module ? resolve_qualified_name(module, qualified_name) : nullptr;
}

/* Returns true if `word` is one of the space-separated `words`. */
static bool contains_word(const char *words, const char *word) {
    size_t length = strlen(word);
    for (const char *start = words; *start; start += strspn(start, " ")) {
        size_t word_length = strcspn(start, " ");
        if (word_length == length && strncmp(start, word, length) == 0)
            return true;
        start += word_length;
    }
    return false;
}

bool pr_library_is_inert_class_name(PyObject *module_name, PyObject *class_name) {
    static const struct {
        const char *module, *names;
    } inert_classes[] = {
        {"abc", "ABC ABCMeta"},
        {"collections.abc",
         "AsyncGenerator AsyncIterable AsyncIterator Awaitable Callable Collection Container "
         "Coroutine Generator Hashable ItemsView Iterable Iterator KeysView Mapping MutableMapping "
         "MutableSequence MutableSet Reversible Sequence Set Sized ValuesView"},
        {"contextlib", "AbstractAsyncContextManager AbstractContextManager"},
        {"enum", "Enum EnumType Flag IntEnum IntFlag ReprEnum StrEnum"},
        {"numbers", "Complex Integral Number Rational Real"},
        {"re", "Match"},
        {"typing", "Any Generic Protocol"},
    };
    const char *name = PyUnicode_CheckExact(class_name) && PyUnicode_IS_ASCII(class_name) &&
                               PyUnicode_IsIdentifier(class_name)
                           ? PyUnicode_AsUTF8(class_name)
                           : "";
    PR_FOR_EACH(row, inert_classes) {
        if (pr_str_equals_ascii(module_name, row->module))
            return name && contains_word(row->names, name);
    }
    return false;
}

/* Returns true for a module whose exceptions can skip or end a test. */
static bool is_test_framework(PyObject *module_name) {
    static const char *const frameworks[] = {"unittest", "_pytest", "pytest", "doctest", "bdb"};
    const char *name = PyUnicode_AsUTF8(module_name);
    PyErr_Clear();
    PR_FOR_EACH(framework, frameworks) {
        if (!name || strncmp(name, *framework, strlen(*framework)) == 0)
            return true;
    }
    return false;
}

PyObject *pr_library_find_exception_class(PyObject *module_name, PyObject *class_name) {
    PyObject *module = pr_library_find_module(module_name);
    PyObject *class = module ? PyDict_GetItem(PyModule_GetDict(module), class_name) : nullptr;
    if (!class || !PyExceptionClass_Check(class) ||
        !PyErr_GivenExceptionMatches(class, PyExc_Exception))
        return nullptr;
    cleanup_pyobject PyObject *defining_module = pr_get_optional_attribute(class, "__module__");
    return pr_library_find_module(defining_module) && !is_test_framework(defining_module) ? class
                                                                                          : nullptr;
}
