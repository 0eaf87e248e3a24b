#include "guest/rpc/instance_state.h"

#include "guest/rpc/status.h"

#include <structmember.h>

PyObject *pr_instance_state_create_empty(PyObject *class) {
    cleanup_pyobject PyObject *empty_tuple = PyTuple_New(0);
    return PyBaseObject_Type.tp_new((PyTypeObject *)class, empty_tuple, nullptr);
}

static PyObject **get_slot(PyObject *instance, const PyMemberDef *member) {
    return (PyObject **)(void *)((char *)instance + member->offset);
}

/* Returns the instance's dict, or a new empty dict if it has only slots. */
static PyObject *get_attribute_dict(PyObject *instance) {
    return Py_TYPE(instance)->tp_dictoffset ? PyObject_GenericGetDict(instance, nullptr)
                                            : PyDict_New();
}

static bool append_slot_items(PyObject *instance, PyObject *items) {
    for (const PyTypeObject *class = Py_TYPE(instance); class; class = class->tp_base)
        for (const PyMemberDef *member = class->tp_members; member && member->name; member++) {
            PyObject *value = member->type == T_OBJECT_EX ? *get_slot(instance, member) : nullptr;
            if (value && (!pr_list_append_new(items, PyUnicode_InternFromString(member->name)) ||
                          PyList_Append(items, value) != 0))
                return false;
        }
    return true;
}

PyObject *pr_instance_state_get_items(PyObject *instance) {
    cleanup_pyobject PyObject *items = PyList_New(0), *attributes = get_attribute_dict(instance);
    if (!items || !attributes || !append_slot_items(instance, items))
        return nullptr;
    PyObject *name, *value;
    for (Py_ssize_t position = 0; PyDict_Next(attributes, &position, &name, &value);)
        if (PyUnicode_CheckExact(name) &&
            (PyList_Append(items, name) != 0 || PyList_Append(items, value) != 0))
            return nullptr;
    return TAKE_PTR(items);
}

bool pr_instance_state_matches_items(PyObject *instance, PyObject *items) {
    Py_ssize_t index = 0, count = PyList_GET_SIZE(items);
    for (const PyTypeObject *class = Py_TYPE(instance); class; class = class->tp_base)
        for (const PyMemberDef *member = class->tp_members; member && member->name; member++) {
            PyObject *value = member->type == T_OBJECT_EX ? *get_slot(instance, member) : nullptr;
            if (value && (index + 1 >= count || value != PyList_GET_ITEM(items, index + 1) ||
                          !pr_str_equals_ascii(PyList_GET_ITEM(items, index), member->name)))
                return false;
            index += value ? 2 : 0;
        }
    cleanup_pyobject PyObject *attributes =
        Py_TYPE(instance)->tp_dictoffset ? PyObject_GenericGetDict(instance, nullptr) : nullptr;
    if (!attributes)
        return !Py_TYPE(instance)->tp_dictoffset && index == count;
    if (index + 2 * PyDict_GET_SIZE(attributes) != count)
        return false;
    PyObject *name, *value;
    for (Py_ssize_t position = 0;
         index < count && PyDict_Next(attributes, &position, &name, &value); index += 2)
        if (name != PyList_GET_ITEM(items, index) || value != PyList_GET_ITEM(items, index + 1))
            return false;
    return true;
}

bool pr_instance_state_is_empty(PyObject *instance) {
    cleanup_pyobject PyObject *items = pr_instance_state_get_items(instance);
    PyErr_Clear();
    return items && PyList_GET_SIZE(items) == 0;
}

/* Returns true if the peer may not set or delete the entry `name` in the dict of `instance`. */
static bool is_protected_name(PyObject *instance, PyObject *name) {
    if (!PyUnicode_CheckExact(name))
        return true;
    if (!pr_rpc_is_test_runner())
        return false;
    PyObject *member = _PyType_Lookup(Py_TYPE(instance), name);
    /* A property that stores its value under its own name is not shadowed by that entry. */
    bool is_shadowed = member && !Py_TYPE(member)->tp_descr_set &&
                       (Py_TYPE(member)->tp_descr_get || PyCallable_Check(member));
    return pr_is_dunder(name) || is_shadowed;
}

/* Moves the entries for the slots of `instance` from the dict `state` to those slots. */
static bool set_slots(PyObject *instance, PyObject *state) {
    /* A finalizer of a replaced value could assign __class__ and release the class. */
    cleanup_pyobject PyObject *initial_class = Py_NewRef(Py_TYPE(instance));
    for (const PyTypeObject *class = (PyTypeObject *)initial_class; class; class = class->tp_base)
        for (const PyMemberDef *member = class->tp_members; member && member->name; member++) {
            if (member->type != T_OBJECT_EX)
                continue;
            PyObject *value = Py_XNewRef(PyDict_GetItemString(state, member->name));
            Py_XSETREF(*get_slot(instance, member), value);
            if (value && PyDict_DelItemString(state, member->name) != 0)
                return false;
        }
    return true;
}

static bool set_dict_entries(PyObject *instance, PyObject *state) {
    cleanup_pyobject PyObject *attributes = get_attribute_dict(instance);
    cleanup_pyobject PyObject *previous = attributes ? PyDict_Copy(attributes) : nullptr;
    if (!previous)
        return false;
    PyDict_Clear(attributes);
    PyObject *name, *value;
    for (Py_ssize_t position = 0; PyDict_Next(state, &position, &name, &value);)
        if (!is_protected_name(instance, name) && PyDict_SetItem(attributes, name, value) != 0)
            return false;
    for (Py_ssize_t position = 0; PyDict_Next(previous, &position, &name, &value);)
        if (is_protected_name(instance, name) && PyDict_SetItem(attributes, name, value) != 0)
            return false;
    return true;
}

bool pr_instance_state_set_items(PyObject *instance, PyObject *items) {
    cleanup_pyobject PyObject *state = PyDict_New();
    for (Py_ssize_t i = 0; state && i < PyList_GET_SIZE(items); i += 2) {
        cleanup_pyobject PyObject *name = Py_NewRef(PyList_GET_ITEM(items, i));
        if (!PyUnicode_CheckExact(name) || i + 1 == PyList_GET_SIZE(items))
            return pr_rpc_raise_malformed("an attribute has no value, or its name is not a str");
        PyUnicode_InternInPlace(&name);
        if (PyDict_SetItem(state, name, PyList_GET_ITEM(items, i + 1)) != 0)
            return false;
    }
    return state && set_slots(instance, state) && set_dict_entries(instance, state);
}
