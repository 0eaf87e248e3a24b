#include "guest/rpc/containers.h"

#include "guest/rpc/instance_state.h"
#include "guest/rpc/set_layout.h"
#include "guest/rpc/status.h"

constexpr int MAX_COMPARISON_DEPTH = 8;
/* Each search for an iterator visits every object that the process has created. */
constexpr int MAX_ITERATOR_SEARCH_COUNT = 200;

/* Calls `method` of the class of `type` on `container`. `first` and `second` may be null. */
static PyObject *call_base_method(const struct pr_value_type *type, const char *method,
                                  PyObject *container, PyObject *first, PyObject *second) {
    PyObject *class = pr_value_type_get_class(type);
    cleanup_pyobject PyObject *function = class ? PyObject_GetAttrString(class, method) : nullptr;
    return function ? PyObject_CallFunctionObjArgs(function, container, first, second, nullptr)
                    : nullptr;
}

/* Releases `result`, and returns true if the call that produced it succeeded. */
static bool discard_result(PyObject *result) {
    Py_XDECREF(result);
    return result != nullptr;
}

/* Returns `list(iterable)`. Steals `iterable`, which may be null after a failure. */
static PyObject *convert_to_list(PyObject *iterable) {
    cleanup_pyobject PyObject *owned = iterable;
    return owned ? PySequence_List(owned) : nullptr;
}

static bool is_dict_type(const struct pr_value_type *type) {
    return pr_value_type_get_class(type) == (PyObject *)&PyDict_Type;
}

static PyObject *get_dict_items(PyObject *dict) {
    cleanup_pyobject PyObject *items = PyList_New(0);
    PyObject *key, *value;
    for (Py_ssize_t position = 0; items && PyDict_Next(dict, &position, &key, &value);)
        if (PyList_Append(items, key) != 0 || PyList_Append(items, value) != 0)
            return nullptr;
    return TAKE_PTR(items);
}

static PyObject *get_mapping_items(const struct pr_value_type *type, PyObject *mapping) {
    if (is_dict_type(type))
        return get_dict_items(mapping);
    cleanup_pyobject PyObject *keys =
        convert_to_list(call_base_method(type, "__iter__", mapping, nullptr, nullptr));
    cleanup_pyobject PyObject *items = keys ? PyList_New(0) : nullptr;
    for (Py_ssize_t i = 0; items && i < PyList_GET_SIZE(keys); i++) {
        PyObject *key = PyList_GET_ITEM(keys, i);
        if (PyList_Append(items, key) != 0 ||
            !pr_list_append_new(items,
                                call_base_method(type, "__getitem__", mapping, key, nullptr)))
            return nullptr;
    }
    return TAKE_PTR(items);
}

/* Returns a new dict of either the special or the ordinary entries of `attributes`. Special names
 * are never transferred, because libraries look some of them up on an instance and call them. */
static PyObject *select_attributes(PyObject *attributes, bool special) {
    cleanup_pyobject PyObject *selected = PyDict_New();
    PyObject *name, *value;
    for (Py_ssize_t position = 0; selected && PyDict_Next(attributes, &position, &name, &value);)
        if ((!PyUnicode_CheckExact(name) || pr_is_dunder(name)) == special &&
            PyDict_SetItem(selected, name, value) != 0)
            return nullptr;
    return TAKE_PTR(selected);
}

static PyObject *get_attribute_items(PyObject *object) {
    cleanup_pyobject PyObject *attributes = PyObject_GenericGetDict(object, nullptr);
    cleanup_pyobject PyObject *ordinary =
        attributes ? select_attributes(attributes, false) : nullptr;
    return ordinary ? get_dict_items(ordinary) : nullptr;
}

PyObject *pr_container_get_items(const struct pr_value_type *type, PyObject *container) {
    if (!type)
        return pr_rpc_raise_malformed("a shared container has no value type");
    switch (type->contents) {
    case PR_CONTENTS_MAPPING:
        return get_mapping_items(type, container);
    case PR_CONTENTS_ATTRIBUTES:
        return get_attribute_items(container);
    case PR_CONTENTS_INSTANCE:
        return pr_instance_state_get_items(container);
    case PR_CONTENTS_WRAPPED:
        return Py_BuildValue("[N]", PyObject_GenericGetAttr(container, PY_NAME("data")));
    case PR_CONTENTS_ADAPTER:
        return convert_to_list(pr_value_type_call_adapter(type, "get_items", container, nullptr));
    case PR_CONTENTS_SET:
        return pr_set_layout_get_items(container);
    case PR_CONTENTS_BYTES:
        return Py_BuildValue("[N]", PyBytes_FromObject(container));
    default:
        return PyList_Check(container) ? PyList_GetSlice(container, 0, PY_SSIZE_T_MAX)
                                       : convert_to_list(call_base_method(
                                             type, "__iter__", container, nullptr, nullptr));
    }
}

/* Replaces the contents of `mapping`. A null `type` selects the C API for dicts. */
static bool set_mapping_items(const struct pr_value_type *type, PyObject *mapping,
                              PyObject *items) {
    if (PyList_GET_SIZE(items) % 2 != 0)
        return pr_rpc_raise_malformed("a mapping has a key without a value");
    if (!type)
        PyDict_Clear(mapping);
    else if (!discard_result(call_base_method(type, "clear", mapping, nullptr, nullptr)))
        return false;
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(items); i += 2) {
        PyObject *key = PyList_GET_ITEM(items, i), *value = PyList_GET_ITEM(items, i + 1);
        if (!(type ? discard_result(call_base_method(type, "__setitem__", mapping, key, value))
                   : PyDict_SetItem(mapping, key, value) == 0))
            return false;
    }
    return true;
}

static bool set_attribute_items(PyObject *object, PyObject *items) {
    cleanup_pyobject PyObject *attributes = PyObject_GenericGetDict(object, nullptr);
    cleanup_pyobject PyObject *special = attributes ? select_attributes(attributes, true) : nullptr;
    cleanup_pyobject PyObject *received = special ? PyDict_New() : nullptr;
    cleanup_pyobject PyObject *ordinary = received && set_mapping_items(nullptr, received, items)
                                              ? select_attributes(received, false)
                                              : nullptr;
    if (!ordinary)
        return false;
    PyDict_Clear(attributes);
    return PyDict_Update(attributes, special) == 0 && PyDict_Update(attributes, ordinary) == 0;
}

static bool set_wrapped_data(PyObject *object, PyObject *items) {
    if (PyList_GET_SIZE(items) != 1)
        return pr_rpc_raise_malformed("a UserDict or UserList needs exactly one `data` item");
    return PyObject_GenericSetAttr(object, PY_NAME("data"), PyList_GET_ITEM(items, 0)) == 0;
}

static bool set_bytes(const struct pr_value_type *type, PyObject *container, PyObject *items) {
    if (PyList_GET_SIZE(items) != 1 || !PyBytes_CheckExact(PyList_GET_ITEM(items, 0)))
        return pr_rpc_raise_malformed("a bytearray or array needs exactly one bytes item");
    cleanup_pyobject PyObject *full_slice = PySlice_New(nullptr, nullptr, nullptr);
    const char *append_method = PyByteArray_Check(container) ? "extend" : "frombytes";
    return full_slice &&
           discard_result(call_base_method(type, "__delitem__", container, full_slice, nullptr)) &&
           discard_result(call_base_method(type, append_method, container,
                                           PyList_GET_ITEM(items, 0), nullptr));
}

bool pr_container_set_items(const struct pr_value_type *type, PyObject *container,
                            PyObject *items) {
    switch (type->contents) {
    case PR_CONTENTS_MAPPING:
        return set_mapping_items(is_dict_type(type) ? nullptr : type, container, items);
    case PR_CONTENTS_ATTRIBUTES:
        return set_attribute_items(container, items);
    case PR_CONTENTS_INSTANCE:
        return pr_instance_state_set_items(container, items);
    case PR_CONTENTS_WRAPPED:
        return set_wrapped_data(container, items);
    case PR_CONTENTS_ADAPTER:
        return discard_result(pr_value_type_call_adapter(type, "fill_value", container, items));
    case PR_CONTENTS_SET:
        return PySet_Clear(container) == 0 && pr_set_layout_fill_set(container, items);
    case PR_CONTENTS_BYTES:
        return set_bytes(type, container, items);
    default:
        return discard_result(call_base_method(type, "clear", container, nullptr, nullptr)) &&
               discard_result(call_base_method(type, "extend", container, items, nullptr));
    }
}

bool pr_container_may_have_iterator(PyObject *container) {
    static int search_count;
    cleanup_pyobject PyObject *function = search_count++ < MAX_ITERATOR_SEARCH_COUNT
                                              ? pr_import_attribute("gc", "get_referrers")
                                              : nullptr;
    cleanup_pyobject PyObject *referrers =
        function ? PyObject_CallOneArg(function, container) : nullptr;
    PyErr_Clear();
    if (!referrers || !PyList_Check(referrers))
        return true;
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(referrers); i++)
        if (PyIter_Check(PyList_GET_ITEM(referrers, i)) &&
            !PyGen_Check(PyList_GET_ITEM(referrers, i)))
            return true;
    return false;
}

/* Compares bytes, strings, integers and tuples by value, because pr_container_get_items creates
 * such items anew on each call. All other objects are compared by identity. */
static bool is_same_item(PyObject *current, PyObject *previous, int depth) {
    if (current == previous || Py_TYPE(current) != Py_TYPE(previous))
        return current == previous;
    if (PyBytes_CheckExact(current) || PyUnicode_CheckExact(current) || PyLong_CheckExact(current))
        return PyObject_RichCompareBool(current, previous, Py_EQ) == 1;
    bool matches = PyTuple_CheckExact(current) && depth < MAX_COMPARISON_DEPTH &&
                   PyTuple_GET_SIZE(current) == PyTuple_GET_SIZE(previous);
    for (Py_ssize_t i = 0; matches && i < PyTuple_GET_SIZE(current); i++)
        matches =
            is_same_item(PyTuple_GET_ITEM(current, i), PyTuple_GET_ITEM(previous, i), depth + 1);
    return matches;
}

static bool is_list_unchanged(PyObject *list, PyObject *snapshot) {
    size_t size = (size_t)PyList_GET_SIZE(snapshot) * sizeof(PyObject *);
    return PyList_GET_SIZE(list) == PyList_GET_SIZE(snapshot) &&
           (size == 0 ||
            memcmp(PySequence_Fast_ITEMS(list), PySequence_Fast_ITEMS(snapshot), size) == 0);
}

static bool is_dict_unchanged(PyObject *dict, PyObject *snapshot) {
    bool matches = 2 * PyDict_GET_SIZE(dict) == PyList_GET_SIZE(snapshot);
    PyObject *key, *value;
    for (Py_ssize_t position = 0, i = 0; matches && PyDict_Next(dict, &position, &key, &value);
         i += 2)
        matches = key == PyList_GET_ITEM(snapshot, i) && value == PyList_GET_ITEM(snapshot, i + 1);
    return matches;
}

int pr_container_matches_snapshot(const struct pr_value_type *type, PyObject *container,
                                  PyObject *snapshot) {
    if (PyList_Check(container))
        return is_list_unchanged(container, snapshot);
    if (PyDict_Check(container) && !PyODict_Check(container))
        return is_dict_unchanged(container, snapshot);
    if (type && type->contents == PR_CONTENTS_INSTANCE &&
        pr_instance_state_matches_items(container, snapshot))
        return 1;
    cleanup_pyobject PyObject *items = pr_container_get_items(type, container);
    if (!items)
        return -1;
    bool matches = PyList_GET_SIZE(items) == PyList_GET_SIZE(snapshot);
    for (Py_ssize_t i = 0; matches && i < PyList_GET_SIZE(items); i++)
        matches = is_same_item(PyList_GET_ITEM(items, i), PyList_GET_ITEM(snapshot, i), 0);
    return matches;
}
