#include "guest/rpc/class_overrides.h"

#include "guest/rpc/access_control.h"
#include "guest/rpc/library.h"
#include "guest/rpc/value_types.h"

/* Returns a borrowed reference to the nearest value type in the MRO of `class`, or null. */
static PyTypeObject *find_value_base(const PyTypeObject *class) {
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(class->tp_mro); i++)
        if (pr_value_type_find_for_class(PyTuple_GET_ITEM(class->tp_mro, i)))
            return (PyTypeObject *)PyTuple_GET_ITEM(class->tp_mro, i);
    return nullptr;
}

static bool is_override(PyObject *name, PyObject *member, PyTypeObject *base) {
    const char *utf8_name =
        PyUnicode_CheckExact(name) && PyUnicode_IS_ASCII(name) ? PyUnicode_AsUTF8(name) : nullptr;
    return utf8_name && PyFunction_Check(member) &&
           (*utf8_name == '_'
                ? pr_access_is_operator_name(utf8_name) || strcmp(utf8_name, "__hash__") == 0
                : _PyType_Lookup(base, name) != nullptr);
}

PyObject *pr_class_overrides_list_names(PyObject *class) {
    PyTypeObject *base = find_value_base((PyTypeObject *)class);
    PyObject *mro = ((PyTypeObject *)class)->tp_mro;
    cleanup_pyobject PyObject *names = PyList_New(0);
    for (Py_ssize_t i = 0; names && base && i < PyTuple_GET_SIZE(mro); i++) {
        PyTypeObject *ancestor = (PyTypeObject *)PyTuple_GET_ITEM(mro, i);
        if (ancestor == base || !(ancestor->tp_flags & Py_TPFLAGS_HEAPTYPE))
            break;
        cleanup_pyobject PyObject *library_name = pr_library_get_name((PyObject *)ancestor);
        PyObject *name, *member;
        for (Py_ssize_t position = 0;
             !library_name && PyDict_Next(ancestor->tp_dict, &position, &name, &member);)
            if (is_override(name, member, base) && PyList_Append(names, name) != 0)
                return nullptr;
    }
    return names ? PyList_AsTuple(names) : nullptr;
}
