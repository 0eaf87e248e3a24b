#include "guest/rpc/proxy_protocols.h"

#include "guest/rpc/proxy_operators.h"
#include "guest/rpc/remote_exception.h"
#include "guest/rpc/request.h"
#include "guest/rpc/status.h"

#include <opcode.h>

static PyObject *passed_exception_classes; /* a set, or null */

void pr_proxy_protocols_record_exception_classes(PyObject *args) {
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(args); i++) {
        if (!PyExceptionClass_Check(PyTuple_GET_ITEM(args, i)))
            continue;
        if (!passed_exception_classes)
            passed_exception_classes = PySet_New(nullptr);
        if (!passed_exception_classes ||
            PySet_Add(passed_exception_classes, PyTuple_GET_ITEM(args, i)) != 0)
            PyErr_Clear();
    }
}

void pr_proxy_protocols_clear_exception_classes() {
    Py_CLEAR(passed_exception_classes);
}

static bool has_passed_class(PyObject *exception) {
    cleanup_pyobject PyObject *classes =
        passed_exception_classes ? PySequence_Tuple(passed_exception_classes) : nullptr;
    return classes && PyErr_GivenExceptionMatches(exception, classes);
}

/* Calls the method `name` of the original of `self`. Steals `args`, which may be null after a
 * failure. */
static PyObject *call_remote_method(PyObject *self, PyObject *name, PyObject *args) {
    cleanup_pyobject PyObject *owned = args;
    cleanup_pyobject PyObject *method = owned && pr_proxy_operators_check_conversion(self)
                                            ? pr_request_object(PR_OP_GETATTR, self, name, nullptr)
                                            : nullptr;
    return method ? pr_rpc_call_function(method, owned, nullptr) : nullptr;
}

/* Calls the function `name` of _proctor.coroutines. `second` may be null. */
static PyObject *call_coroutine_helper(const char *name, PyObject *first, PyObject *second) {
    cleanup_pyobject PyObject *function = pr_import_attribute("_proctor.coroutines", name);
    return function ? PyObject_CallFunctionObjArgs(function, first, second, nullptr) : nullptr;
}

PyObject *pr_proxy_protocols_create_coroutine(PyObject *proxy) {
    return call_coroutine_helper("await_proxy", proxy, nullptr);
}

static PyObject *forward_await(PyObject *self, PyObject *) {
    cleanup_pyobject PyObject *coroutine = pr_proxy_protocols_create_coroutine(self);
    return coroutine ? PyObject_CallMethodNoArgs(coroutine, PY_NAME("__await__")) : nullptr;
}

/* Returns true for an exception that a test may use to report a failure or to stop. */
static bool is_test_outcome(PyObject *exception) {
    return PyErr_GivenExceptionMatches(exception, PyExc_AssertionError) ||
           !PyErr_GivenExceptionMatches(exception, PyExc_Exception);
}

static bool is_raised_at_end_of_block(PyObject *traceback) {
    cleanup_pyobject PyObject *function =
        pr_import_attribute("_proctor.proxy_support", "is_raised_at_end_of_block");
    cleanup_pyobject PyObject *result =
        function ? PyObject_CallOneArg(function, traceback) : nullptr;
    PyErr_Clear();
    return result == Py_True;
}

/* Returns true only if the test passed the class of `exception` to the submission, or if the `with`
 * block itself raised it, with a `raise` statement or in its last operation. Any other exception
 * may be a failed assertion, or may have been provoked to skip later assertions. */
static bool is_suppressible_exception(PyObject *exception) {
    if (!is_test_outcome(exception) && has_passed_class(exception))
        return true;
    cleanup_pyobject PyObject *traceback = PyException_GetTraceback(exception);
    const PyTracebackObject *entry = (PyTracebackObject *)traceback;
    if (!traceback || !PyTraceBack_Check(traceback) || entry->tb_next || is_test_outcome(exception))
        return false;
    cleanup_pyobject PyObject *code = (PyObject *)PyFrame_GetCode(entry->tb_frame);
    cleanup_pyobject PyObject *bytecode = PyCode_GetCode((PyCodeObject *)code);
    bool is_raise_statement =
        bytecode && entry->tb_lasti >= 0 && entry->tb_lasti < PyBytes_GET_SIZE(bytecode) &&
        (unsigned char)PyBytes_AS_STRING(bytecode)[entry->tb_lasti] == RAISE_VARARGS;
    return (is_raise_statement && !pr_remote_exception_is_from_sandbox(exception)) ||
           (bytecode && is_raised_at_end_of_block(traceback));
}

/* Converts the `result` of the original's __exit__ to a bool, or raises a refusal if it may not
 * suppress `exception`. `result` may be null after a failure. */
static PyObject *check_exit_result(PyObject *exception, PyObject *result) {
    int suppresses = result && exception != Py_None ? PyObject_IsTrue(result) : 0;
    if (!result || suppresses < 0)
        return nullptr;
    if (suppresses && pr_rpc_is_test_runner() && !is_suppressible_exception(exception))
        return pr_rpc_raise_refusal(
            "the submission's context manager may suppress only an exception "
            "that the `with` block itself raises with `raise`, or in its last operation");
    return PyBool_FromLong(suppresses);
}

/* Returns the arguments for the original's __exit__, and stores the exception in `args`, or None,
 * in `exception`. The result omits the traceback, and the details of a failed assertion, which
 * contain the expected value. */
static PyObject *make_exit_arguments(PyObject *args, PyObject **exception) {
    PyObject *class, *traceback;
    if (!PyArg_ParseTuple(args, "OOO", &class, exception, &traceback))
        return nullptr;
    if (!PyExceptionInstance_Check(*exception)) {
        *exception = Py_None;
        return PyTuple_Pack(3, Py_None, Py_None, Py_None);
    }
    if (pr_rpc_is_test_runner() && is_test_outcome(*exception))
        return Py_BuildValue("ONO", PyExc_AssertionError, PyObject_CallNoArgs(PyExc_AssertionError),
                             Py_None);
    return PyTuple_Pack(3, class, *exception, Py_None);
}

static PyObject *forward_exit(PyObject *self, PyObject *args) {
    PyObject *exception = Py_None;
    cleanup_pyobject PyObject *result =
        call_remote_method(self, PY_NAME("__exit__"), make_exit_arguments(args, &exception));
    return check_exit_result(exception, result);
}

static PyObject *forward_aexit(PyObject *self, PyObject *args) {
    static PyMethodDef checker = {
        .ml_name = "check_exit_result", .ml_meth = check_exit_result, .ml_flags = METH_O};
    PyObject *exception = Py_None;
    cleanup_pyobject PyObject *awaitable =
        call_remote_method(self, PY_NAME("__aexit__"), make_exit_arguments(args, &exception));
    cleanup_pyobject PyObject *callback =
        awaitable ? PyCFunction_New(&checker, exception) : nullptr;
    return callback ? call_coroutine_helper("map_result", awaitable, callback) : nullptr;
}

PyObject *pr_forward_copy(PyObject *self, PyObject *memo) {
    return pr_request_object(PR_OP_COPY, self, memo ? Py_True : Py_False, nullptr);
}

#define DEFINE_FORWARDER(name)                                                                     \
    static PyObject *forward_##name(PyObject *self, PyObject *) {                                  \
        return call_remote_method(self, PY_NAME("__" #name "__"), PyTuple_New(0));                 \
    }
#define DEFINE_DESCRIPTOR_FORWARDER(name)                                                          \
    static PyObject *forward_##name(PyObject *self, PyObject *args) {                              \
        return call_remote_method(self, PY_NAME("__" #name "__"), Py_NewRef(args));                \
    }
#define METHOD(name, flags)                                                                        \
    {.ml_name = "__" #name "__", .ml_meth = forward_##name, .ml_flags = (flags)}

// clang-format off
DEFINE_FORWARDER(enter)
DEFINE_FORWARDER(aenter)
DEFINE_FORWARDER(aiter)
DEFINE_FORWARDER(anext)
DEFINE_FORWARDER(fspath)
DEFINE_FORWARDER(bytes)
DEFINE_FORWARDER(complex)
DEFINE_FORWARDER(floor)
DEFINE_FORWARDER(ceil)
DEFINE_FORWARDER(trunc)
DEFINE_DESCRIPTOR_FORWARDER(get)
DEFINE_DESCRIPTOR_FORWARDER(set)
DEFINE_DESCRIPTOR_FORWARDER(delete)
DEFINE_DESCRIPTOR_FORWARDER(set_name)

static PyMethodDef protocol_methods[] = {
    METHOD(enter, METH_NOARGS),
    METHOD(aenter, METH_NOARGS),
    METHOD(aiter, METH_NOARGS),
    METHOD(anext, METH_NOARGS),
    METHOD(await, METH_NOARGS),
    METHOD(fspath, METH_NOARGS),
    METHOD(bytes, METH_NOARGS),
    METHOD(complex, METH_NOARGS),
    METHOD(floor, METH_NOARGS),
    METHOD(ceil, METH_NOARGS),
    METHOD(trunc, METH_NOARGS),
    METHOD(exit, METH_VARARGS),
    METHOD(aexit, METH_VARARGS),
    METHOD(get, METH_VARARGS),
    METHOD(set, METH_VARARGS),
    METHOD(delete, METH_VARARGS),
    METHOD(set_name, METH_VARARGS),
    {},
};
// clang-format on

PyMethodDef *pr_proxy_protocols_get_methods() {
    return protocol_methods;
}

bool pr_proxy_protocols_is_permitted(const PyMethodDef *method) {
    return !pr_rpc_is_test_runner() ||
           (method->ml_meth != forward_get && method->ml_meth != forward_set &&
            method->ml_meth != forward_delete && method->ml_meth != forward_set_name);
}
