#include "guest/rpc/assignment_objects.h"

#include "guest/rpc/instance_state.h"
#include "guest/rpc/library.h"
#include "guest/rpc/status.h"

/* The fields of a tuple in `table.entries`. */
enum entry_field { OBJECT, IS_VALUE_CLASS, MODULE_NAME, QUALIFIED_NAME };

static struct {
    PyObject *entries;       /* a list of tuples; None for a name that a sandbox did not resolve */
    PyObject *added_indexes; /* address -> index */
    PyObject *bound_indexes; /* address -> index */
    Py_ssize_t described_count;
} table;

bool pr_assignment_objects_init() {
    table.entries = PyList_New(0);
    table.added_indexes = PyDict_New();
    table.bound_indexes = PyDict_New();
    return table.entries && table.added_indexes && table.bound_indexes;
}

static int64_t find_index(PyObject *indexes, PyObject *object) {
    cleanup_pyobject PyObject *address =
        PyDict_GET_SIZE(indexes) > 0 ? PyLong_FromVoidPtr(object) : nullptr;
    PyObject *index = address ? PyDict_GetItem(indexes, address) : nullptr;
    return index ? PyLong_AsLongLong(index) : -1;
}

static bool set_index(PyObject *indexes, PyObject *object, Py_ssize_t index) {
    cleanup_pyobject PyObject *address = PyLong_FromVoidPtr(object),
                              *number = PyLong_FromSsize_t(index);
    return address && number && PyDict_SetItem(indexes, address, number) == 0;
}

/* Returns a borrowed reference, or null if there is no object at `index`. */
static PyObject *get_field(int64_t index, enum entry_field field) {
    PyObject *entry = index >= 0 && index < PyList_GET_SIZE(table.entries)
                          ? PyList_GET_ITEM(table.entries, index)
                          : Py_None;
    return entry == Py_None ? nullptr : PyTuple_GET_ITEM(entry, field);
}

bool pr_assignment_objects_contains(PyObject *object) {
    return find_index(table.added_indexes, object) >= 0;
}

int64_t pr_assignment_objects_find_index(PyObject *object) {
    return find_index(table.bound_indexes, object);
}

PyObject *pr_assignment_objects_find_object(int64_t index) {
    return get_field(index, OBJECT);
}

bool pr_is_value_class(PyObject *object) {
    return get_field(pr_assignment_objects_find_index(object), IS_VALUE_CLASS) == Py_True;
}

/* Returns true if `base` adds only attributes to an instance. A library class must add nothing, as
 * ABC and Generic do, because its methods would act on attributes that the submission chose. */
static bool is_plain_base_class(PyTypeObject *base) {
    if (!(base->tp_flags & Py_TPFLAGS_HEAPTYPE))
        return base == &PyBaseObject_Type;
    if (base->tp_basicsize == PyBaseObject_Type.tp_basicsize && base->tp_dictoffset == 0)
        return true;
    cleanup_pyobject PyObject *module_name =
        pr_get_optional_attribute((PyObject *)base, "__module__");
    return module_name && !pr_library_find_module(module_name) &&
           !(base->tp_flags & Py_TPFLAGS_IMMUTABLETYPE);
}

static bool has_plain_instances(PyObject *object) {
    if (!PyType_Check(object) || object == (PyObject *)&PyBaseObject_Type)
        return false;
    PyObject *mro = ((PyTypeObject *)object)->tp_mro;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(mro); i++)
        if (!is_plain_base_class((PyTypeObject *)PyTuple_GET_ITEM(mro, i)))
            return false;
    return true;
}

static bool add_entry(PyObject *object, PyObject *module_name, PyObject *qualified_name) {
    return set_index(table.added_indexes, object, PyList_GET_SIZE(table.entries)) &&
           pr_list_append_new(table.entries,
                              PyTuple_Pack(4, object,
                                           has_plain_instances(object) ? Py_True : Py_False,
                                           module_name, qualified_name));
}

/* Returns a borrowed reference to the dict of the members of `class`, or null if it is no enum. */
static PyObject *get_enum_members(PyObject *class) {
    PyObject *members = _PyType_Lookup((PyTypeObject *)class, PY_NAME("_member_map_"));
    return members && PyDict_Check(members) ? members : nullptr;
}

static bool is_sentinel(PyObject *object) {
    PyObject *class = (PyObject *)Py_TYPE(object);
    return class == (PyObject *)&PyBaseObject_Type ||
           (get_field(find_index(table.added_indexes, class), IS_VALUE_CLASS) == Py_True &&
            pr_instance_state_is_empty(object));
}

/* The module whose definitions are being added, by its name in each process. */
struct module_names {
    PyObject *local, *sandbox;
};

static bool should_add_object(PyObject *object, struct module_names names) {
    PyObject *class = (PyObject *)Py_TYPE(object);
    if (pr_assignment_objects_contains(object))
        return false;
    if (!PyType_Check(object))
        return is_sentinel(object) ||
               (pr_assignment_objects_contains(class) && get_enum_members(class));
    if (!has_plain_instances(object) && !get_enum_members(object))
        return false;
    PyObject *module_name = _PyType_Lookup((PyTypeObject *)object, PY_NAME("__module__"));
    return module_name && PyUnicode_Check(module_name) &&
           PyUnicode_Compare(module_name, names.local) == 0;
}

/* Adds the objects in the dict `scope`, and those in its classes. `prefix` is the qualified name of
 * `scope` followed by a dot, or empty for a module. */
static bool add_scope(PyObject *scope, PyObject *prefix, struct module_names names) {
    cleanup_pyobject PyObject *items = PyDict_Items(scope);
    for (Py_ssize_t i = 0; items && i < PyList_GET_SIZE(items); i++) {
        PyObject *name = PyTuple_GET_ITEM(PyList_GET_ITEM(items, i), 0),
                 *object = PyTuple_GET_ITEM(PyList_GET_ITEM(items, i), 1);
        if (!PyUnicode_CheckExact(name) || !should_add_object(object, names))
            continue;
        cleanup_pyobject PyObject *qualified_name = PyUnicode_Concat(prefix, name);
        if (!qualified_name || !add_entry(object, names.sandbox, qualified_name))
            return false;
        if (!PyType_Check(object))
            continue;
        PyObject *members = get_enum_members(object);
        cleanup_pyobject PyObject *inner_prefix = PyUnicode_Concat(qualified_name, PY_NAME("."));
        if (!inner_prefix ||
            !add_scope(members ? members : ((PyTypeObject *)object)->tp_dict, inner_prefix, names))
            return false;
    }
    return items != nullptr;
}

bool pr_assignment_objects_add_namespace(PyObject *namespace, PyObject *sandbox_module_name) {
    PyObject *local_name = PyDict_GetItem(namespace, PY_NAME("__name__"));
    return !pr_rpc_is_test_runner() || !local_name || !PyUnicode_Check(local_name) ||
           add_scope(namespace, PY_NAME(""),
                     (struct module_names){.local = local_name, .sandbox = sandbox_module_name});
}

PyObject *pr_assignment_objects_take_unbound_names() {
    Py_ssize_t start = table.described_count, end = PyList_GET_SIZE(table.entries);
    cleanup_pyobject PyObject *names = start < end ? PyList_New(0) : nullptr;
    for (Py_ssize_t i = start; names && i < end; i++)
        if (!pr_list_append_new(names, PyTuple_Pack(3, get_field(i, MODULE_NAME),
                                                    get_field(i, QUALIFIED_NAME),
                                                    get_field(i, IS_VALUE_CLASS))))
            return nullptr;
    table.described_count = end;
    return names ? PyList_AsTuple(names) : nullptr;
}

/* Appends the entry for `description`, an item of the names that the test runner sent. Also appends
 * its index to the list `indexes`, unless the submission removed or replaced the object. */
static bool resolve_name(PyObject *description, PyObject *indexes) {
    PyObject *module_name, *qualified_name;
    int is_value_class;
    if (!PyArg_ParseTuple(description, "UUp", &module_name, &qualified_name, &is_value_class))
        return false;
    cleanup_pyobject PyObject *object = pr_library_import_object(module_name, qualified_name);
    PyErr_Clear();
    if (!object || has_plain_instances(object) != is_value_class)
        return PyList_Append(table.entries, Py_None) == 0;
    Py_ssize_t index = PyList_GET_SIZE(table.entries);
    return add_entry(object, module_name, qualified_name) &&
           set_index(table.bound_indexes, object, index) &&
           pr_list_append_new(indexes, PyLong_FromSsize_t(index));
}

PyObject *pr_assignment_objects_resolve_names(PyObject *names) {
    cleanup_pyobject PyObject *indexes = PyList_New(0);
    for (Py_ssize_t i = 0; indexes && i < PyTuple_Size(names); i++)
        if (!resolve_name(PyTuple_GET_ITEM(names, i), indexes))
            return nullptr;
    return indexes && !PyErr_Occurred() ? PyList_AsTuple(indexes) : nullptr;
}

bool pr_assignment_objects_bind_indexes(PyObject *indexes) {
    if (!PyTuple_CheckExact(indexes))
        return pr_rpc_raise_malformed("the indexes of the assignment's objects are not a tuple");
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(indexes); i++) {
        PyObject *item = PyTuple_GET_ITEM(indexes, i);
        long index = PyLong_CheckExact(item) ? PyLong_AsLongAndOverflow(item, &(int){0}) : -1;
        PyObject *object = get_field(index, OBJECT);
        if (!object)
            return pr_rpc_raise_malformed("unknown index of an assignment's object");
        if (!set_index(table.bound_indexes, object, index))
            return false;
    }
    return true;
}
