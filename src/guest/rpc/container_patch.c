#include "guest/rpc/container_patch.h"

#include "guest/rpc/status.h"

constexpr Py_ssize_t MIN_SNAPSHOT_SIZE = 128;
/* A patch has at most one item for this many items of the snapshot. */
constexpr Py_ssize_t MIN_SAVING_FACTOR = 4;
constexpr int MAX_KEY_DEPTH = 4;

static bool is_patchable_dict(PyObject *container) {
    return PyDict_Check(container) && !PyODict_Check(container);
}

/* Returns true if a copy of `key` equals `key`, so that the peer finds its entry. */
static bool is_value_key(PyObject *key, int depth) {
    if (!PyTuple_CheckExact(key))
        return PyLong_CheckExact(key) || PyUnicode_CheckExact(key) || PyBytes_CheckExact(key) ||
               PyBool_Check(key) || key == Py_None ||
               (PyFloat_CheckExact(key) && !isnan(PyFloat_AS_DOUBLE(key)));
    bool is_value = depth < MAX_KEY_DEPTH;
    for (Py_ssize_t i = 0; is_value && i < PyTuple_GET_SIZE(key); i++)
        is_value = is_value_key(PyTuple_GET_ITEM(key, i), depth + 1);
    return is_value;
}

static bool append_item(PyObject *items, PyObject *item, PyObject *snapshot) {
    return PyList_GET_SIZE(items) < PyList_GET_SIZE(snapshot) / MIN_SAVING_FACTOR &&
           PyList_Append(items, item) == 0;
}

static bool append_key(PyObject *items, PyObject *key, PyObject *snapshot) {
    return is_value_key(key, 0) && append_item(items, key, snapshot);
}

/* Matches the keys of `dict` with those of `snapshot` in order. A key that moved is deleted and
 * assigned again, which preserves the order. */
static bool find_dict_changes(PyObject *dict, PyObject *snapshot, PyObject *deleted,
                              PyObject *assigned) {
    PyObject *key, *value;
    Py_ssize_t position = 0;
    bool has_entry = PyDict_Next(dict, &position, &key, &value);
    for (Py_ssize_t i = 0; i + 1 < PyList_GET_SIZE(snapshot); i += 2) {
        if (!has_entry || key != PyList_GET_ITEM(snapshot, i)) {
            if (!append_key(deleted, PyList_GET_ITEM(snapshot, i), snapshot))
                return false;
            continue;
        }
        if (value != PyList_GET_ITEM(snapshot, i + 1) &&
            !(append_key(assigned, key, snapshot) && append_item(assigned, value, snapshot)))
            return false;
        has_entry = PyDict_Next(dict, &position, &key, &value);
    }
    for (; has_entry; has_entry = PyDict_Next(dict, &position, &key, &value))
        if (!append_key(assigned, key, snapshot) || !append_item(assigned, value, snapshot))
            return false;
    return true;
}

static bool find_list_changes(PyObject *list, PyObject *snapshot, PyObject *assigned) {
    if (PyList_GET_SIZE(list) != PyList_GET_SIZE(snapshot))
        return false;
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(list); i++)
        if (PyList_GET_ITEM(list, i) != PyList_GET_ITEM(snapshot, i) &&
            !(pr_list_append_new(assigned, PyLong_FromSsize_t(i)) &&
              append_item(assigned, PyList_GET_ITEM(list, i), snapshot)))
            return false;
    return true;
}

PyObject *pr_container_patch_create(PyObject *container, PyObject *snapshot,
                                    Py_ssize_t *deleted_count) {
    if (PyList_GET_SIZE(snapshot) < MIN_SNAPSHOT_SIZE)
        return nullptr;
    cleanup_pyobject PyObject *deleted = PyList_New(0), *assigned = PyList_New(0);
    bool is_found =
        deleted && assigned &&
        (PyList_Check(container) ? find_list_changes(container, snapshot, assigned)
                                 : is_patchable_dict(container) &&
                                       find_dict_changes(container, snapshot, deleted, assigned));
    PyObject *patch = is_found ? PySequence_Concat(deleted, assigned) : nullptr;
    PyErr_Clear();
    *deleted_count = patch ? PyList_GET_SIZE(deleted) : 0;
    return patch;
}

/* Ignores an index that is out of range, which occurs after a skipped change detection. */
static bool assign_list_item(PyObject *list, PyObject *index, PyObject *value) {
    long number = PyLong_CheckExact(index) ? PyLong_AsLongAndOverflow(index, &(int){0}) : -1;
    if (number < 0)
        return pr_rpc_raise_malformed("a patch has an invalid list index");
    return number >= PyList_GET_SIZE(list) || PyList_SetItem(list, number, Py_NewRef(value)) == 0;
}

static bool delete_dict_item(PyObject *dict, PyObject *key) {
    int is_present = PyDict_Contains(dict, key);
    return is_present == 0 || (is_present > 0 && PyDict_DelItem(dict, key) == 0);
}

bool pr_container_patch_apply(PyObject *container, PyObject *patch, int64_t deleted_count) {
    bool is_list = PyList_Check(container);
    Py_ssize_t size = PyList_GET_SIZE(patch);
    if ((!is_list && !is_patchable_dict(container)) || deleted_count < 0 ||
        deleted_count > (is_list ? 0 : size) || (size - deleted_count) % 2 != 0)
        return pr_rpc_raise_malformed("a patch does not match its container");
    for (Py_ssize_t i = 0; i < deleted_count; i++)
        if (!delete_dict_item(container, PyList_GET_ITEM(patch, i)))
            return false;
    for (Py_ssize_t i = deleted_count; i < size; i += 2) {
        PyObject *key = PyList_GET_ITEM(patch, i), *value = PyList_GET_ITEM(patch, i + 1);
        if (!(is_list ? assign_list_item(container, key, value)
                      : PyDict_SetItem(container, key, value) == 0))
            return false;
    }
    return true;
}

/* Stores `item` at `index` of `snapshot`, which may be its end. Moves the previous item to the list
 * `replaced`, so that no finalizer runs while the container is being read. */
static bool store_item(PyObject *snapshot, Py_ssize_t index, PyObject *item, PyObject *replaced) {
    if (index >= PyList_GET_SIZE(snapshot))
        return PyList_Append(snapshot, item) == 0;
    PyObject *previous = PyList_GET_ITEM(snapshot, index);
    return previous == item || (PyList_Append(replaced, previous) == 0 &&
                                PyList_SetItem(snapshot, index, Py_NewRef(item)) == 0);
}

bool pr_container_patch_update_snapshot(PyObject *container, PyObject *snapshot) {
    cleanup_pyobject PyObject *replaced = PyList_New(0);
    if (!replaced)
        return false;
    Py_ssize_t count = 0;
    if (PyList_Check(container)) {
        for (; count < PyList_GET_SIZE(container); count++)
            if (!store_item(snapshot, count, PyList_GET_ITEM(container, count), replaced))
                return false;
    } else {
        PyObject *key, *value;
        for (Py_ssize_t position = 0; PyDict_Next(container, &position, &key, &value); count += 2)
            if (!store_item(snapshot, count, key, replaced) ||
                !store_item(snapshot, count + 1, value, replaced))
                return false;
    }
    return PyList_SetSlice(snapshot, count, PY_SSIZE_T_MAX, nullptr) == 0;
}
