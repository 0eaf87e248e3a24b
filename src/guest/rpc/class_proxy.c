#include "guest/rpc/class_proxy.h"

#include "guest/rpc/proxy.h"

#define ID_KEY PY_NAME("__proctor_id__")
#define ANCESTORS_KEY PY_NAME("__proctor_ancestors__")
#define HAS_COMPARISONS_KEY PY_NAME("__proctor_has_comparisons__")
#define LIBRARY_CLASS_KEY PY_NAME("__proctor_library_class__")
#define UNDER_TEST_KEY PY_NAME("__proctor_under_test__")

#define EXPECTED_KEY PY_NAME("__proctor_expected__")
#define DYNAMIC_CLASS_KEY PY_NAME("__proctor_dynamic_class__")
#define APPARENT_CLASS_KEY PY_NAME("__proctor_apparent_class__")

static PyTypeObject metaclass;

bool pr_class_proxy_create_metaclass(const PyTypeObject *definition) {
    metaclass = *definition;
    metaclass.tp_base = &PyType_Type;
    return PyType_Ready(&metaclass) == 0;
}

PyTypeObject *pr_class_proxy_get_metaclass() {
    return &metaclass;
}

PyObject *pr_class_proxy_create_namespace(const struct pr_class_description *description,
                                          bool has_comparisons) {
    return Py_BuildValue("{OLOOOOOOsO}", ID_KEY, (long long)description->id, ANCESTORS_KEY,
                         description->ancestors, HAS_COMPARISONS_KEY,
                         has_comparisons ? Py_True : Py_False, LIBRARY_CLASS_KEY,
                         description->library_class, "__module__", description->module);
}

bool pr_is_class_proxy(PyObject *object) {
    return PyObject_TypeCheck(object, &metaclass) &&
           PyDict_GetItem(((PyTypeObject *)object)->tp_dict, ID_KEY);
}

/* Returns a borrowed reference to the entry `key`, or null if `class` is not a class proxy. */
static PyObject *get_state(PyObject *class, PyObject *key) {
    return pr_is_class_proxy(class) ? PyDict_GetItem(((PyTypeObject *)class)->tp_dict, key)
                                    : nullptr;
}

int64_t pr_class_proxy_get_id(PyObject *class_proxy) {
    return PyLong_AsLongLong(get_state(class_proxy, ID_KEY));
}

bool pr_class_proxy_has_proxy_instances(PyObject *class_proxy) {
    return PyType_IsSubtype((PyTypeObject *)class_proxy, pr_proxy_get_base_type());
}

bool pr_class_proxy_has_comparisons(PyObject *class) {
    return get_state(class, HAS_COMPARISONS_KEY) == Py_True;
}

bool pr_class_proxy_is_under_test(PyObject *class) {
    return get_state(class, UNDER_TEST_KEY) == Py_True;
}

bool pr_class_proxy_mark_under_test(PyObject *class_proxy) {
    return PyType_Type.tp_setattro(class_proxy, UNDER_TEST_KEY, Py_True) == 0;
}

bool pr_class_proxy_is_expected_class(PyObject *class) {
    PyObject *ancestors = get_state(class, ANCESTORS_KEY);
    for (Py_ssize_t i = 0; ancestors && i < PyTuple_GET_SIZE(ancestors); i++)
        if (get_state(PyTuple_GET_ITEM(ancestors, i), EXPECTED_KEY))
            return true;
    return get_state(class, EXPECTED_KEY) != nullptr;
}

bool pr_class_proxy_mark_expected_class(PyObject *class_proxy) {
    return get_state(class_proxy, EXPECTED_KEY) ||
           PyType_Type.tp_setattro(class_proxy, EXPECTED_KEY, Py_True) == 0;
}

bool pr_class_proxy_has_dynamic_class(PyObject *class) {
    return get_state(class, DYNAMIC_CLASS_KEY) != nullptr;
}

bool pr_class_proxy_mark_dynamic_class(PyObject *class_proxy) {
    return PyType_Type.tp_setattro(class_proxy, DYNAMIC_CLASS_KEY, Py_True) == 0;
}

/* Returns the ancestors of `class_proxy` that exist in this process, and that the class proxy does
 * not already derive from, as a new tuple. */
static PyObject *list_missing_bases(PyObject *class_proxy) {
    PyObject *ancestors = get_state(class_proxy, ANCESTORS_KEY);
    cleanup_pyobject PyObject *bases = PyList_New(0);
    bool has_missing_base = false;
    for (Py_ssize_t i = 0; bases && i < PyTuple_GET_SIZE(ancestors); i++) {
        PyObject *ancestor = PyTuple_GET_ITEM(ancestors, i);
        if (!PyType_Check(ancestor) || pr_is_class_proxy(ancestor))
            continue;
        has_missing_base |=
            !PyType_IsSubtype((PyTypeObject *)class_proxy, (PyTypeObject *)ancestor);
        if (PyList_Append(bases, ancestor) != 0)
            return nullptr;
    }
    return !bases ? nullptr : has_missing_base ? PyList_AsTuple(bases) : PyTuple_New(0);
}

/* Returns a new class with the state of `class_proxy`, and `bases`. It never has instances, so the
 * constructor of a base's metaclass is not called. */
static PyObject *create_apparent_class(PyObject *class_proxy, PyObject *bases) {
    PyTypeObject *base_metaclass = &PyType_Type;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(bases); i++)
        if (PyType_IsSubtype(Py_TYPE(PyTuple_GET_ITEM(bases, i)), base_metaclass))
            base_metaclass = Py_TYPE(PyTuple_GET_ITEM(bases, i));
    cleanup_pyobject PyObject *combined_metaclass = PyObject_CallFunction(
        (PyObject *)&PyType_Type, "s(OO){}", metaclass.tp_name, &metaclass, base_metaclass);
    cleanup_pyobject PyObject *args = Py_BuildValue(
        "OO{OOOOsO}", ((PyHeapTypeObject *)class_proxy)->ht_name, bases, ID_KEY,
        get_state(class_proxy, ID_KEY), ANCESTORS_KEY, get_state(class_proxy, ANCESTORS_KEY),
        "__module__", get_state(class_proxy, PY_NAME("__module__")));
    return combined_metaclass && args
               ? PyType_Type.tp_new((PyTypeObject *)combined_metaclass, args, nullptr)
               : nullptr;
}

PyObject *pr_class_proxy_get_apparent_class(PyObject *class) {
    if (!pr_is_class_proxy(class) || pr_class_proxy_get_library_class(class) != class)
        return Py_NewRef(pr_class_proxy_get_library_class(class));
    if (get_state(class, APPARENT_CLASS_KEY))
        return Py_NewRef(get_state(class, APPARENT_CLASS_KEY));
    cleanup_pyobject PyObject *bases = list_missing_bases(class);
    cleanup_pyobject PyObject *apparent_class =
        bases && PyTuple_GET_SIZE(bases) > 0 ? create_apparent_class(class, bases) : nullptr;
    PyErr_Clear();
    PyObject *result = apparent_class ? apparent_class : class;
    return PyType_Type.tp_setattro(class, APPARENT_CLASS_KEY, result) == 0 ? Py_NewRef(result)
                                                                           : nullptr;
}

PyObject *pr_class_proxy_get_library_class(PyObject *class) {
    PyObject *library_class = get_state(class, LIBRARY_CLASS_KEY);
    return library_class && PyType_Check(library_class) ? library_class : class;
}

PyObject *pr_class_proxy_get_mro(PyObject *class) {
    if (!pr_is_class_proxy(class))
        return Py_NewRef(((PyTypeObject *)class)->tp_mro);
    cleanup_pyobject PyObject *head = PyTuple_Pack(1, class);
    return head ? PySequence_Concat(head, get_state(class, ANCESTORS_KEY)) : nullptr;
}
