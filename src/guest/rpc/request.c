#include "guest/rpc/request.h"

#include "guest/rpc/connection.h"

PyObject *pr_request_object(enum pr_operation operation, PyObject *first, PyObject *second,
                            PyObject *third) {
    Py_ssize_t count = third ? 3 : second ? 2 : 1;
    return pr_connection_send_request(operation, PyTuple_Pack(count, first, second, third),
                                      operation == PR_OP_NEXT);
}

Py_ssize_t pr_request_integer(enum pr_operation operation, PyObject *first, PyObject *second) {
    cleanup_pyobject PyObject *result = pr_request_object(operation, first, second, nullptr);
    Py_ssize_t number = result ? PyLong_AsSsize_t(result) : -1;
    bool is_valid = operation == PR_OP_HASH ? number != -1 : number >= 0;
    if (!is_valid && !PyErr_Occurred())
        PyErr_Format(
            PyExc_ValueError,
            "the submission returned %zd, which is not a valid length, hash or truth value",
            number);
    return is_valid ? number : -1;
}

int pr_request_boolean(enum pr_operation operation, PyObject *first, PyObject *second) {
    Py_ssize_t number = pr_request_integer(operation, first, second);
    return number < 0 ? -1 : number > 0;
}

PyObject *pr_request_call(PyObject *function, PyObject *args, PyObject *keywords,
                          bool allows_stop_iteration) {
    /* Keywords are sent as tuples, because a dict would become a shared value. */
    cleanup_pyobject PyObject *names = keywords ? PySequence_Tuple(keywords) : PyTuple_New(0);
    cleanup_pyobject PyObject *value_list = keywords ? PyDict_Values(keywords) : nullptr;
    cleanup_pyobject PyObject *values = value_list ? PyList_AsTuple(value_list) : PyTuple_New(0);
    cleanup_pyobject PyObject *all_args =
        values && !PyErr_Occurred() ? PySequence_Concat(args, values) : nullptr;
    if (!all_args)
        return nullptr;
    return pr_connection_send_request(PR_OP_CALL, PyTuple_Pack(3, function, all_args, names),
                                      allows_stop_iteration);
}

PyObject *pr_rpc_call_function(PyObject *function, PyObject *args, PyObject *keywords) {
    return pr_request_call(function, args, keywords, false);
}
