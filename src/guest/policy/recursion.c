#include "guest/policy/recursion.h"

/* Searches depth first from the function `name`. `finished` maps a name to False while the search
 * is inside that function, and to True once it is known to reach no cycle. */
static PyObject *find_cycle(PyObject *call_graph, PyObject *name, PyObject *finished) {
    PyObject *function = PyDict_GetItem(call_graph, name), *state = PyDict_GetItem(finished, name);
    if (!function || state)
        return function && state == Py_False ? PyTuple_GET_ITEM(function, 0) : Py_None;
    cleanup_pyobject PyObject *callees = PySequence_List(PyTuple_GET_ITEM(function, 1));
    if (!callees || PyDict_SetItem(finished, name, Py_False) != 0)
        return nullptr;
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(callees); i++) {
        PyObject *node = find_cycle(call_graph, PyList_GET_ITEM(callees, i), finished);
        if (node != Py_None)
            return node;
    }
    return PyDict_SetItem(finished, name, Py_True) == 0 ? Py_None : nullptr;
}

PyObject *pr_find_recursive_function(PyObject *call_graph) {
    cleanup_pyobject PyObject *finished = PyDict_New();
    PyObject *name, *node = finished ? Py_None : nullptr;
    for (Py_ssize_t position = 0;
         node == Py_None && PyDict_Next(call_graph, &position, &name, nullptr);)
        node = find_cycle(call_graph, name, finished);
    return node;
}
