#include "guest/sandbox/native_module.h"

#include "guest/exit/failure.h"
#include "guest/input_files/module_finder.h"
#include "guest/policy/builtins_table.h"
#include "guest/policy/rules.h"
#include "guest/rpc/proxy.h"
#include "guest/sandbox/served_submission.h"
#include "guest/sandbox/stdin_monitor.h"

static PyObject *eof_callback;
static uint64_t interruption_count;

static PyObject *prepare_namespace(PyObject *, PyObject *args) {
    PyObject *globals;
    return PyArg_ParseTuple(args, "O!", &PyDict_Type, &globals) &&
                   pr_served_submission_prepare_namespace(globals)
               ? Py_NewRef(Py_None)
               : nullptr;
}

static PyObject *execute_submission(PyObject *, PyObject *args) {
    PyObject *globals;
    int within_test;
    return PyArg_ParseTuple(args, "O!p", &PyDict_Type, &globals, &within_test)
               ? pr_served_submission_execute(globals, within_test)
               : nullptr;
}

static PyObject *get_submission_source(PyObject *, PyObject *) {
    const struct pr_served_submission *served = pr_served_submission_get();
    return served->code ? pr_span_to_bytes(served->original_source) : Py_NewRef(Py_None);
}

static PyObject *compile_source(PyObject *, PyObject *args) {
    PyObject *source, *file_name, *globals;
    if (!PyArg_ParseTuple(args, "OUO!", &source, &file_name, &PyDict_Type, &globals))
        return nullptr;
    cleanup_pyobject PyObject *original_source = get_submission_source(nullptr, nullptr);
    if (!original_source)
        return nullptr;
    if (PyBytes_CheckExact(source) && PyObject_RichCompareBool(source, original_source, Py_EQ) == 1)
        return Py_NewRef(pr_served_submission_get()->code);
    return pr_rules_compile_source(source, file_name, globals);
}

static PyObject *compile_input_module(PyObject *, PyObject *args) {
    PyObject *module_name, *globals;
    if (!PyArg_ParseTuple(args, "UO!", &module_name, &PyDict_Type, &globals))
        return nullptr;
    return pr_module_finder_has_module(module_name)
               ? pr_module_finder_compile_module(module_name, globals)
               : Py_NewRef(Py_None);
}

static PyObject *get_restricted_builtins(PyObject *, PyObject *) {
    return Py_NewRef(pr_rules_are_enabled() ? pr_builtins_table_get_dict() : Py_None);
}

static PyObject *is_violation_or_limit(PyObject *, PyObject *exception) {
    if (!PyExceptionInstance_Check(exception))
        Py_RETURN_FALSE;
    cleanup_pyobject PyObject *keepalive = PyList_New(0);
    struct pr_report report = {};
    pr_describe_failure(exception, "", &report, keepalive);
    return PyBool_FromLong(report.verdict != PR_RUNTIME_ERROR);
}

static PyObject *mark_module_proxy(PyObject *, PyObject *proxy) {
    if (!pr_is_proxy(proxy))
        return PyErr_Format(PyExc_TypeError, "expected a proxy for a module, but got %s",
                            Py_TYPE(proxy)->tp_name);
    pr_proxy_set_flag(proxy, PR_PROXY_MODULE);
    Py_RETURN_NONE;
}

static enum pr_eof_action call_eof_callback() {
    cleanup_pyobject PyObject *result = PyObject_CallNoArgs(eof_callback);
    PyErr_Clear();
    if (!result)
        return PR_EOF_FAIL;
    return result == Py_True ? PR_EOF_RETRY : PR_EOF_RETURN;
}

static PyObject *set_eof_callback(PyObject *, PyObject *callback) {
    Py_XSETREF(eof_callback, Py_NewRef(callback));
    pr_stdin_monitor_set_handler(call_eof_callback);
    Py_RETURN_NONE;
}

static int trace_interrupted_thread(PyObject *callback, PyFrameObject *frame, int event,
                                    PyObject *) {
    if (event != PyTrace_LINE)
        return 0;
    /* The callback releases the GIL, so another interruption may arrive before it returns. */
    uint64_t initial_count = interruption_count;
    cleanup_pyobject PyObject *is_done = PyObject_CallOneArg(callback, (PyObject *)frame);
    if (is_done == Py_True && initial_count == interruption_count)
        PyEval_SetTrace(nullptr, nullptr);
    return is_done ? 0 : -1;
}

static PyObject *interrupt_threads(PyObject *, PyObject *callback) {
    PyThreadState *caller = PyThreadState_Get();
    Py_tracefunc caller_function = caller->c_tracefunc;
    cleanup_pyobject PyObject *caller_argument = Py_XNewRef(caller->c_traceobj);
    interruption_count++;
#if PY_VERSION_HEX >= 0x030C0000
    PyEval_SetTraceAllThreads(trace_interrupted_thread, callback);
#else
    for (PyThreadState *thread = PyInterpreterState_ThreadHead(PyInterpreterState_Get()); thread;
         thread = PyThreadState_Next(thread))
        if (_PyEval_SetTrace(thread, trace_interrupted_thread, callback) != 0)
            return nullptr;
#endif
    PyEval_SetTrace(caller_function, caller_argument);
    Py_RETURN_NONE;
}

#define METHOD(name, flags) {.ml_name = #name, .ml_meth = (name), .ml_flags = (flags)}

bool pr_sandbox_register_native_module() {
    static PyMethodDef methods[] = {
        METHOD(prepare_namespace, METH_VARARGS),
        METHOD(execute_submission, METH_VARARGS),
        METHOD(get_submission_source, METH_NOARGS),
        METHOD(compile_source, METH_VARARGS),
        METHOD(compile_input_module, METH_VARARGS),
        METHOD(get_restricted_builtins, METH_NOARGS),
        METHOD(is_violation_or_limit, METH_O),
        METHOD(mark_module_proxy, METH_O),
        METHOD(set_eof_callback, METH_O),
        METHOD(interrupt_threads, METH_O),
        {},
    };
    PyObject *module = PyImport_AddModuleObject(PY_NAME("_proctor_sandbox"));
    return module && PyModule_AddFunctions(module, methods) == 0;
}
