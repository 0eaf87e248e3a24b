#include "guest/rpc/class_checks.h"

#include "guest/rpc/assignment_objects.h"
#include "guest/rpc/class_proxy.h"
#include "guest/rpc/forwarding.h"
#include "guest/rpc/library.h"
#include "guest/rpc/proxy.h"
#include "guest/rpc/request.h"
#include "guest/rpc/rpc.h"
#include "guest/rpc/status.h"
#include "guest/rpc/value_types.h"

static bool needs_remote_check(PyObject *class) {
    if (!PyType_Check(class) || pr_is_class_proxy(class) || PyExceptionClass_Check(class) ||
        class == (PyObject *)&PyType_Type || class == (PyObject *)&PyBool_Type)
        return false;
    PyObject *mro = ((PyTypeObject *)class)->tp_mro;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(mro); i++)
        if (pr_value_type_find_for_class(PyTuple_GET_ITEM(mro, i)))
            return false;
    cleanup_pyobject PyObject *library_name = pr_library_get_name(class);
    return library_name != nullptr;
}

/* Returns true if the remote `subject` is, or is an instance of, a subclass of the assignment's
 * `class`. `builtin` is isinstance or issubclass. */
static bool derives_from_assignment_class(PyObject *builtin, PyObject *subject, PyObject *class) {
    PyObject *subclass =
        builtin == pr_get_builtin("issubclass") ? subject : (PyObject *)Py_TYPE(subject);
    cleanup_pyobject PyObject *mro =
        pr_is_class_proxy(subclass) && pr_assignment_objects_contains(class)
            ? pr_class_proxy_get_mro(subclass)
            : nullptr;
    for (Py_ssize_t i = 0; mro && i < PyTuple_GET_SIZE(mro); i++)
        if (PyTuple_GET_ITEM(mro, i) == class)
            return true;
    return false;
}

/* Evaluates `builtin(subject, class)`, where `class` may be a tuple. Returns 1, 0, or -1 on
 * failure. */
static int evaluate_check(PyObject *builtin, PyObject *subject, PyObject *class) {
    if (PyTuple_CheckExact(class)) {
        int matches = 0;
        for (Py_ssize_t i = 0; matches == 0 && i < PyTuple_GET_SIZE(class); i++)
            matches = evaluate_check(builtin, subject, PyTuple_GET_ITEM(class, i));
        return matches;
    }
    if (derives_from_assignment_class(builtin, subject, class))
        return 1;
    cleanup_pyobject PyObject *args = PyTuple_Pack(2, subject, class);
    if (!args)
        return -1;
    cleanup_pyobject PyObject *result = needs_remote_check(class)
                                            ? pr_rpc_call_function(builtin, args, nullptr)
                                            : PyObject_Call(builtin, args, nullptr);
    return result ? result == Py_True : -1;
}

/* Wraps `builtin`, which is the real isinstance or issubclass. */
static PyObject *check_class(PyObject *builtin, PyObject *const *args, Py_ssize_t count) {
    if (count != 2 || !pr_rpc_is_remote_object(args[0]))
        return PyObject_Vectorcall(builtin, args, (size_t)count, nullptr);
    int matches = evaluate_check(builtin, args[0], args[1]);
    return matches < 0 ? nullptr : PyBool_FromLong(matches);
}

/* Implements __proctor_get_type__(function, argument). */
static PyObject *get_type(PyObject *, PyObject *const *args, Py_ssize_t count) {
    if (count != 2)
        return PyErr_Format(PyExc_TypeError, "expected 2 arguments, but got %zd", count);
    bool is_type = args[0] == (PyObject *)&PyType_Type && pr_rpc_is_test_runner();
    if (is_type && pr_is_proxy(args[1]))
        return pr_forward_get_class(args[1]);
    if (!is_type || !pr_is_class_proxy(args[1]))
        return PyObject_CallOneArg(args[0], args[1]);
    cleanup_pyobject PyObject *remote_args = PyTuple_Pack(1, args[1]);
    cleanup_pyobject PyObject *metaclass =
        remote_args ? pr_rpc_call_function(args[0], remote_args, nullptr) : nullptr;
    if (metaclass && !PyType_Check(metaclass))
        return pr_rpc_raise_malformed("the type of a class is not a class");
    return TAKE_PTR(metaclass);
}

/* Returns the arguments that super() implies in the current frame: the tuple of its __class__ cell
 * and its first argument. Returns null, with no exception, if it has none. */
static PyObject *get_implied_super_arguments() {
    PyFrameObject *frame = PyEval_GetFrame();
    cleanup_pyobject PyObject *code = frame ? (PyObject *)PyFrame_GetCode(frame) : nullptr;
    if (!code || ((PyCodeObject *)code)->co_argcount == 0)
        return nullptr;
    cleanup_pyobject PyObject *locals = PyFrame_GetLocals(frame),
                              *names = PyCode_GetVarnames((PyCodeObject *)code);
    cleanup_pyobject PyObject *class =
        locals && names ? PyObject_GetItem(locals, PY_NAME("__class__")) : nullptr;
    cleanup_pyobject PyObject *first_argument =
        class ? PyObject_GetItem(locals, PyTuple_GET_ITEM(names, 0)) : nullptr;
    PyErr_Clear();
    return first_argument ? PyTuple_Pack(2, class, first_argument) : nullptr;
}

/* Wraps `builtin`, the real super. The sandbox owns a test's subclass of the submission's class, so
 * it also creates the super objects for that subclass. */
static PyObject *create_super(PyObject *builtin, PyObject *args) {
    cleanup_pyobject PyObject *full_args =
        PyTuple_GET_SIZE(args) == 0 && pr_rpc_get_status()->is_inexact
            ? get_implied_super_arguments()
            : Py_NewRef(args);
    bool is_remote = full_args && PyTuple_GET_SIZE(full_args) > 0 &&
                     pr_is_class_proxy(PyTuple_GET_ITEM(full_args, 0));
    return is_remote ? pr_rpc_call_function(builtin, full_args, nullptr)
                     : PyObject_Call(builtin, args, nullptr);
}

PyObject *pr_class_checks_new() {
    static PyMethodDef definitions[] = {
        {.ml_name = "isinstance", .ml_meth = PY_FUNCTION(check_class), .ml_flags = METH_FASTCALL},
        {.ml_name = "issubclass", .ml_meth = PY_FUNCTION(check_class), .ml_flags = METH_FASTCALL},
        {.ml_name = "super", .ml_meth = create_super, .ml_flags = METH_VARARGS},
        {.ml_name = "__proctor_get_type__",
         .ml_meth = PY_FUNCTION(get_type),
         .ml_flags = METH_FASTCALL},
    };
    cleanup_pyobject PyObject *functions = PyDict_New();
    PR_FOR_EACH(definition, definitions) {
        cleanup_pyobject PyObject *function =
            PyCFunction_New(definition, pr_get_builtin(definition->ml_name));
        if (!functions || !function ||
            PyDict_SetItemString(functions, definition->ml_name, function) != 0)
            return nullptr;
    }
    return TAKE_PTR(functions);
}
