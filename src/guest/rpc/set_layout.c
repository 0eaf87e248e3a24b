#include "guest/rpc/set_layout.h"

#include "guest/rpc/status.h"

enum slot_state : char { SLOT_EMPTY, SLOT_USED, SLOT_DELETED };

/* Marks the slot at which pop() starts its search. Slot 0 is never marked. */
constexpr char FINGER_FLAG = 4;

static enum slot_state get_slot_state(PyObject *layout, Py_ssize_t slot) {
    return (enum slot_state)(PyBytes_AS_STRING(layout)[slot] & ~FINGER_FLAG);
}

/* Returns the dummy key that CPython stores in the slot of a removed member. */
static PyObject *get_dummy_key() {
    static PyObject *dummy_key;
    cleanup_pyobject PyObject *set = dummy_key ? nullptr : PySet_New(nullptr);
    if (set && PySet_Add(set, Py_False) == 0 && PySet_Discard(set, Py_False) == 1)
        dummy_key = ((PySetObject *)set)->table[0].key;
    return dummy_key;
}

PyObject *pr_set_layout_get_items(PyObject *object) {
    cleanup_pyobject PyObject *items = PyList_New(0);
    const PySetObject *set = (PySetObject *)object;
    cleanup_pyobject PyObject *layout =
        items ? PyBytes_FromStringAndSize(nullptr, set->mask + 1) : nullptr;
    for (Py_ssize_t slot = 0; layout && slot <= set->mask; slot++) {
        const setentry *entry = &set->table[slot];
        enum slot_state state = !entry->key         ? SLOT_EMPTY
                                : entry->hash == -1 ? SLOT_DELETED
                                                    : SLOT_USED;
        PyBytes_AS_STRING(layout)[slot] = state;
        if (state == SLOT_USED && PyList_Append(items, entry->key) != 0)
            return nullptr;
    }
    if (layout && (set->finger & set->mask) != 0)
        PyBytes_AS_STRING(layout)[set->finger & set->mask] |= FINGER_FLAG;
    return layout && PyList_Append(items, layout) == 0 ? TAKE_PTR(items) : nullptr;
}

/* Returns true if `layout` meets CPython's invariants for a table of `member_count` members. */
static bool has_valid_slot_counts(PyObject *layout, Py_ssize_t member_count) {
    Py_ssize_t size = PyBytes_GET_SIZE(layout), used_count = 0, empty_count = 0;
    for (Py_ssize_t slot = 0; slot < size; slot++) {
        used_count += get_slot_state(layout, slot) == SLOT_USED;
        empty_count += get_slot_state(layout, slot) == SLOT_EMPTY;
    }
    return size >= PySet_MINSIZE && (size & (size - 1)) == 0 && used_count == member_count &&
           empty_count > size / 4;
}

/* Gives the empty `set` the hash table that `layout` describes. */
static bool install_table(PySetObject *set, PyObject *const *members, PyObject *layout) {
    Py_ssize_t size = PyBytes_GET_SIZE(layout), used_count = 0, fill_count = 0, finger = 0;
    setentry *table = get_dummy_key() ? PyMem_Calloc((size_t)size, sizeof *table) : nullptr;
    for (Py_ssize_t slot = 0; table && slot < size && !PyErr_Occurred(); slot++) {
        enum slot_state state = get_slot_state(layout, slot);
        if (PyBytes_AS_STRING(layout)[slot] & FINGER_FLAG)
            finger = slot;
        fill_count += state != SLOT_EMPTY;
        if (state == SLOT_USED)
            table[slot] = (setentry){members[used_count], PyObject_Hash(members[used_count])};
        else if (state != SLOT_EMPTY)
            table[slot] = (setentry){get_dummy_key(), -1};
        used_count += state == SLOT_USED;
    }
    if (!table || PyErr_Occurred() || set->fill != 0 || set->table != set->smalltable) {
        PyMem_Free(table);
        return false;
    }
    for (Py_ssize_t i = 0; i < used_count; i++)
        Py_INCREF(members[i]);
    set->table = table;
    set->mask = size - 1;
    set->used = used_count;
    set->fill = fill_count;
    set->finger = finger;
    return true;
}

static bool add_members(PyObject *set, PyObject *const *members, Py_ssize_t count) {
    for (Py_ssize_t i = 0; i < count; i++)
        if (PySet_Add(set, members[i]) != 0)
            return false;
    return true;
}

/* Tests `layout` on a temporary set. The layout may be forged, and members that hash by address
 * belong in different slots in this process. */
static bool is_valid_layout(PyObject *const *members, Py_ssize_t count, PyObject *layout) {
    cleanup_pyobject PyObject *distinct = PySet_New(nullptr), *trial = PySet_New(nullptr);
    bool is_valid = distinct && trial && has_valid_slot_counts(layout, count) &&
                    add_members(distinct, members, count) && PySet_GET_SIZE(distinct) == count &&
                    install_table((PySetObject *)trial, members, layout);
    for (Py_ssize_t i = 0; is_valid && i < count; i++)
        is_valid = PySet_Contains(trial, members[i]) == 1;
    return is_valid;
}

/* Returns true if adding `count` members to a new set gives `layout`, whatever they are. */
static bool is_trivial_layout(PyObject *layout, Py_ssize_t count) {
    bool is_trivial = count <= 1 && PyBytes_GET_SIZE(layout) == PySet_MINSIZE;
    for (Py_ssize_t slot = 0; is_trivial && slot < PySet_MINSIZE; slot++)
        is_trivial = (unsigned char)PyBytes_AS_STRING(layout)[slot] <= SLOT_USED;
    return is_trivial;
}

bool pr_set_layout_fill_set(PyObject *set, PyObject *items) {
    Py_ssize_t count = PyList_GET_SIZE(items) - 1;
    if (count < 0 || !PyBytes_CheckExact(PyList_GET_ITEM(items, count)))
        return pr_rpc_raise_malformed("the items of a set do not end with a layout");
    PyObject *const *members = PySequence_Fast_ITEMS(items), *layout = members[count];
    ((PySetObject *)set)->finger = 0;
    if (is_trivial_layout(layout, count))
        return add_members(set, members, count);
    if (is_valid_layout(members, count, layout) &&
        install_table((PySetObject *)set, members, layout))
        return true;
    pr_rpc_mark_inexact();
    return !PyErr_Occurred() && add_members(set, members, count);
}
