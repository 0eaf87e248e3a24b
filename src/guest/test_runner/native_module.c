#include "guest/test_runner/native_module.h"

#include "common/ipc/sandbox_protocol.h"
#include "guest/input_files/input_files.h"
#include "guest/input_files/module_finder.h"
#include "guest/policy/rules.h"
#include "guest/rpc/assignment_objects.h"
#include "guest/rpc/call_log.h"
#include "guest/rpc/class_checks.h"
#include "guest/rpc/connection.h"
#include "guest/rpc/library.h"
#include "guest/rpc/request.h"
#include "guest/rpc/rpc.h"
#include "guest/rpc/status.h"
#include "guest/sandbox/sandbox.h"
#include "guest/test_runner/allowlist.h"
#include "guest/test_runner/guards.h"
#include "guest/test_runner/reporter.h"
#include "guest/test_runner/sandbox_output.h"
#include "guest/test_runner/test_kinds.h"
#include "guest/test_runner/verdicts.h"

static PyObject *call_in_sandbox(PyObject *, PyObject *args, PyObject *keywords) {
    PyObject *function = PyTuple_GetItem(args, 0);
    cleanup_pyobject PyObject *call_args =
        function ? PyTuple_GetSlice(args, 1, PY_SSIZE_T_MAX) : nullptr;
    return call_args ? pr_rpc_call_function(function, call_args, keywords) : nullptr;
}

static PyObject *advance_remote_awaitable(PyObject *, PyObject *args) {
    return pr_connection_send_request(PR_OP_ADVANCE, Py_NewRef(args), false);
}

static PyObject *defer_call(PyObject *, PyObject *function) {
    pr_connection_defer_call(function);
    Py_RETURN_NONE;
}

static PyObject *raise_refusal(PyObject *, PyObject *reason) {
    cleanup_pyobject PyObject *keepalive = PyList_New(0);
    return pr_rpc_raise_refusal("%s", pr_str_to_utf8(reason, keepalive));
}

static PyObject *is_remote_object(PyObject *, PyObject *value) {
    return PyBool_FromLong(pr_rpc_is_remote_object(value));
}

static PyObject *is_library_object(PyObject *, PyObject *value) {
    cleanup_pyobject PyObject *name =
        pr_rpc_is_remote_object(value) ? nullptr : pr_library_get_name(value);
    return PyBool_FromLong(name != nullptr);
}

static PyObject *share_assignment_objects(PyObject *, PyObject *args) {
    PyObject *namespace, *module_name;
    return PyArg_ParseTuple(args, "O!U", &PyDict_Type, &namespace, &module_name) &&
                   pr_assignment_objects_add_namespace(namespace, module_name)
               ? Py_NewRef(Py_None)
               : nullptr;
}

static PyObject *is_assignment_object(PyObject *, PyObject *value) {
    return PyBool_FromLong(pr_assignment_objects_contains(value));
}

static PyObject *exclude_from_libraries(PyObject *, PyObject *module) {
    if (!PyModule_Check(module))
        return PyErr_Format(PyExc_TypeError, "expected a module, but got %s",
                            Py_TYPE(module)->tp_name);
    return pr_library_exclude_module(module) ? Py_NewRef(Py_None) : nullptr;
}

static PyObject *create_class_checks(PyObject *, PyObject *) {
    return pr_class_checks_new();
}

static PyObject *get_last_call(PyObject *, PyObject *) {
    PyObject *call = pr_call_log_get_last_call();
    return call ? Py_NewRef(call) : PyUnicode_New(0, 0);
}

static PyObject *get_last_call_site(PyObject *, PyObject *) {
    return pr_call_log_get_call_site();
}

static PyObject *mark_inexact(PyObject *, PyObject *) {
    pr_rpc_mark_inexact();
    Py_RETURN_NONE;
}

static PyObject *is_exact_code(PyObject *, PyObject *args) {
    PyObject *codes, *module_name, *helper_names;
    if (!PyArg_ParseTuple(args, "O!UO!", &PyTuple_Type, &codes, &module_name, &PySet_Type,
                          &helper_names))
        return nullptr;
    return PyBool_FromLong(pr_allowlist_accepts_code(codes, module_name, helper_names));
}

static PyObject *enable_guards(PyObject *, PyObject *checker) {
    return pr_guards_enable_checks(nullptr, checker) ? pr_guards_create_test_builtins() : nullptr;
}

static PyObject *is_library_path(PyObject *, PyObject *path) {
    return PyBool_FromLong(pr_guards_is_library_path(path));
}

static PyObject *is_last_result(PyObject *, PyObject *value) {
    return PyBool_FromLong(pr_call_log_is_last_result(value));
}

static PyObject *format_repr(PyObject *, PyObject *value) {
    cleanup_pyobject PyObject *keepalive = PyList_New(0);
    return PyUnicode_FromString(pr_format_repr(value, keepalive));
}

static PyObject *load_submission(PyObject *, PyObject *args) {
    PyObject *module_name;
    int within_test;
    if (!PyArg_ParseTuple(args, "Up", &module_name, &within_test))
        return nullptr;
    return pr_sandbox_load_submission(module_name, within_test);
}

static PyObject *is_assignment_module(PyObject *, PyObject *module_name) {
    return PyBool_FromLong(pr_module_finder_is_assignment_module(module_name));
}

static PyObject *replace_builtin(PyObject *, PyObject *args) {
    PyObject *name, *value;
    if (!PyArg_ParseTuple(args, "UO", &name, &value))
        return nullptr;
    cleanup_pyobject PyObject *previous_value = Py_XNewRef(pr_rules_get_builtin(name));
    if (!previous_value)
        Py_RETURN_NONE;
    return pr_rules_replace_builtin(name, value) ? TAKE_PTR(previous_value) : nullptr;
}

static PyObject *send_output(PyObject *, PyObject *args) {
    int stream;
    PyObject *bytes;
    if (!PyArg_ParseTuple(args, "iS", &stream, &bytes))
        return nullptr;
    pr_reporter_send_output(stream, pr_bytes_to_span(bytes));
    Py_RETURN_NONE;
}

static PyObject *set_output_muted(PyObject *, PyObject *is_muted) {
    pr_sandbox_output_set_muted(is_muted == Py_True);
    pr_call_log_clear();
    Py_RETURN_NONE;
}

static PyObject *get_submitted_paths(PyObject *, PyObject *) {
    return pr_span_to_bytes(pr_reporter_get_test_file().submitted_paths);
}

static PyObject *get_hidden_test_ids(PyObject *, PyObject *) {
    cleanup_pyobject PyObject *test_ids = PyList_New(0);
    for (char **id = pr_reporter_get_test_file().hidden_test_ids; test_ids && id && *id; id++)
        if (!pr_list_append_new(test_ids, PyUnicode_FromString(*id)))
            return nullptr;
    return TAKE_PTR(test_ids);
}

/* The JSON text of the current test's leaderboard value, or null. */
static PyObject *leaderboard_value;

static PyObject *set_leaderboard_value(PyObject *, PyObject *text) {
    Py_XSETREF(leaderboard_value, Py_NewRef(text));
    Py_RETURN_NONE;
}

static PyObject *send_loaded(PyObject *, PyObject *) {
    pr_reporter_send_loaded();
    Py_RETURN_NONE;
}

static PyObject *begin_case(PyObject *, PyObject *) {
    pr_reporter_begin_case();
    Py_RETURN_NONE;
}

static PyObject *send_report(PyObject *, PyObject *args) {
    PyObject *exception, *message, *call, *expected, *actual;
    int is_assertion_failure, skipped, has_unknown_sides = false;
    double credit;
    if (!PyArg_ParseTuple(args, "OppdUUUU|p", &exception, &is_assertion_failure, &skipped, &credit,
                          &message, &call, &expected, &actual, &has_unknown_sides))
        return nullptr;
    cleanup_pyobject PyObject *keepalive = PyList_New(0);
    struct pr_report report = {.has_partial_credit = credit >= 0 && credit <= 1};
    report.credit = report.has_partial_credit ? credit : 0;
    bool failed = PyExceptionInstance_Check(exception);
    if (failed && !pr_report_describe_exception(exception, &report, keepalive)) {
        /* The test raised the exception, so the runtime's description of the failure applies. */
        report.message = pr_str_to_utf8(message, keepalive);
        report.expected = pr_str_to_utf8(expected, keepalive);
        report.actual = pr_str_to_utf8(actual, keepalive);
        report.has_unknown_sides = has_unknown_sides;
        report.skipped = skipped;
        if (is_assertion_failure) {
            report.verdict = PR_WRONG_ANSWER;
            report.error = (struct pr_exception){};
        }
    } else if (!failed && report.has_partial_credit && credit < 1) {
        pr_report_set_verdict(&report, PR_WRONG_ANSWER, keepalive,
                              "the test awarded partial credit");
    }
    cleanup_pyobject PyObject *value_text = TAKE_PTR(leaderboard_value);
    report.leaderboard_value = value_text ? pr_str_to_utf8(value_text, keepalive) : nullptr;
    report.call = pr_str_to_utf8(call, keepalive);
    pr_reporter_send_report(&report, keepalive);
    Py_RETURN_NONE;
}

static PyObject *run_unsealed_tests(PyObject *, PyObject *args) {
    static struct pr_test_request request;
    PyObject *request_fields, *submission, *relay;
    if (!PyArg_ParseTuple(args, "SOO", &request_fields, &submission, &relay))
        return nullptr;
    struct pr_reader in = {.remaining = pr_bytes_to_span(request_fields)};
    if (!pr_test_request_decode(&in, &request))
        return PyErr_Format(PyExc_RuntimeError,
                            "cannot decode the test request from the test runner");
    struct pr_error err;
    /* A module of the submission must not shadow a library that the setup code imports. */
    if (!pr_module_finder_hide_submission_modules())
        return nullptr;
    if (!pr_input_files_redirect_reads(request.assignment_files, &err) ||
        !pr_set_up_tests(&request, &err))
        return PyErr_Format(PyExc_RuntimeError, "%s", err.message);
    if (!pr_module_finder_restore_submission_modules())
        return nullptr;
    pr_reporter_init(&request, relay);
    pr_set_submission_module_name(request.module_name);
    pr_run_test_cases(&request, submission);
    return PyErr_Occurred() ? nullptr : Py_NewRef(Py_None);
}

#define METHOD(name, flags) {.ml_name = #name, .ml_meth = PY_FUNCTION(name), .ml_flags = (flags)}

PyObject *pr_native_module_new() {
    static PyMethodDef methods[] = {
        METHOD(call_in_sandbox, METH_VARARGS | METH_KEYWORDS),
        METHOD(advance_remote_awaitable, METH_VARARGS),
        METHOD(defer_call, METH_O),
        METHOD(raise_refusal, METH_O),
        METHOD(is_remote_object, METH_O),
        METHOD(is_library_object, METH_O),
        METHOD(share_assignment_objects, METH_VARARGS),
        METHOD(is_assignment_object, METH_O),
        METHOD(exclude_from_libraries, METH_O),
        METHOD(create_class_checks, METH_NOARGS),
        METHOD(get_last_call, METH_NOARGS),
        METHOD(get_last_call_site, METH_NOARGS),
        METHOD(mark_inexact, METH_NOARGS),
        METHOD(is_exact_code, METH_VARARGS),
        METHOD(enable_guards, METH_O),
        METHOD(is_library_path, METH_O),
        METHOD(is_last_result, METH_O),
        METHOD(format_repr, METH_O),
        METHOD(load_submission, METH_VARARGS),
        METHOD(is_assignment_module, METH_O),
        METHOD(replace_builtin, METH_VARARGS),
        METHOD(send_output, METH_VARARGS),
        METHOD(set_output_muted, METH_O),
        METHOD(get_submitted_paths, METH_NOARGS),
        METHOD(get_hidden_test_ids, METH_NOARGS),
        METHOD(set_leaderboard_value, METH_O),
        METHOD(send_loaded, METH_NOARGS),
        METHOD(begin_case, METH_NOARGS),
        METHOD(send_report, METH_VARARGS),
        METHOD(run_unsealed_tests, METH_VARARGS),
        {},
    };
    static PyModuleDef definition = {.m_base = PyModuleDef_HEAD_INIT,
                                     .m_name = "_proctor_native",
                                     .m_size = -1,
                                     .m_methods = methods};
    return PyModule_Create(&definition);
}
