#include "guest/rpc/remote_exception.h"

#include "guest/exit/failure.h"
#include "guest/rpc/status.h"

#include <opcode.h>

#define REPORT_KEY PY_NAME("__proctor_report__")

/* Enough to reach a test from within assertRaises or pytest.raises. */
constexpr int MAX_SEARCHED_FRAME_COUNT = 4;

static PyObject *substitute_base;
/* A list of (exception, initial traceback) for each StopIteration that the test should catch. */
static PyObject *unconfirmed_stops;

bool pr_remote_exception_init() {
    substitute_base = PyErr_NewException("proctor.SubstituteException", nullptr, nullptr);
    unconfirmed_stops = PyList_New(0);
    return substitute_base && unconfirmed_stops;
}

bool pr_remote_exception_is_substitute(PyObject *class) {
    return PyErr_GivenExceptionMatches(class, substitute_base);
}

bool pr_remote_exception_is_from_sandbox(PyObject *exception) {
    PyObject *attributes = ((PyBaseExceptionObject *)exception)->dict;
    return attributes && PyDict_GetItem(attributes, REPORT_KEY);
}

void pr_remote_exception_encode_report(struct pr_buffer *out, PyObject *exception,
                                       const char *file_name) {
    cleanup_pyobject PyObject *keep_alive = PyList_New(0);
    struct pr_report report = {};
    pr_trim_traceback_to_file(exception, file_name);
    pr_describe_failure(exception, file_name, &report, keep_alive);
    pr_report_encode(out, &report);
}

bool pr_remote_exception_get_report(PyObject *exception, struct pr_report *report,
                                    PyObject *keep_alive) {
    cleanup_pyobject PyObject *bytes = PyObject_GenericGetAttr(exception, REPORT_KEY);
    PyErr_Clear();
    if (!bytes || !PyBytes_CheckExact(bytes) || PyList_Append(keep_alive, bytes) != 0)
        return false;
    struct pr_report untrusted;
    if (!pr_report_decode_frame(pr_bytes_to_span(bytes), &untrusted) ||
        !pr_verdict_is_self_reportable(untrusted.verdict))
        return false;
    report->verdict = untrusted.verdict;
    report->error = untrusted.error;
    report->violation_count = untrusted.violation_count;
    memcpy(report->violations, untrusted.violations,
           untrusted.violation_count * sizeof *untrusted.violations);
    return true;
}

/* Returns true if `exception` would end the test or the loop that called the submission. */
static bool is_control_flow_exception(PyObject *exception, bool allows_stop_iteration) {
    return PyErr_GivenExceptionMatches(exception, PyExc_KeyboardInterrupt) ||
           PyErr_GivenExceptionMatches(exception, PyExc_GeneratorExit) ||
           (!allows_stop_iteration && PyErr_GivenExceptionMatches(exception, PyExc_StopIteration));
}

/* Returns true if one of the innermost frames uses the name StopIteration. */
static bool is_stop_iteration_expected() {
    cleanup_pyobject PyObject *frame = Py_XNewRef(PyEval_GetFrame());
    for (int depth = 0; frame && depth < MAX_SEARCHED_FRAME_COUNT; depth++) {
        cleanup_pyobject PyObject *code = (PyObject *)PyFrame_GetCode((PyFrameObject *)frame);
        if (PySequence_Contains(((PyCodeObject *)code)->co_names, PY_NAME("StopIteration")) == 1)
            return true;
        Py_SETREF(frame, (PyObject *)PyFrame_GetBack((PyFrameObject *)frame));
    }
    return false;
}

/* Gives the pending StopIteration an initial traceback, and adds it to `unconfirmed_stops`. */
static bool track_stop_iteration() {
    PyTraceBack_Here(PyEval_GetFrame());
    cleanup_pyobject PyObject *exception = pr_take_exception();
    cleanup_pyobject PyObject *traceback = PyException_GetTraceback(exception);
    if (!pr_list_append_new(unconfirmed_stops,
                            PyTuple_Pack(2, exception, traceback ? traceback : Py_None)))
        return false;
    PyErr_Restore(Py_NewRef(Py_TYPE(exception)), Py_NewRef(exception), TAKE_PTR(traceback));
    return true;
}

/* Returns true if Python code caught `exception`. If C code cleared it instead, it has not entered
 * a frame since `initial_traceback`, or its outermost frame ended by raising it. */
static bool was_caught(PyObject *exception, PyObject *initial_traceback) {
    cleanup_pyobject PyObject *traceback = PyException_GetTraceback(exception);
    /* assertRaises removes the traceback. */
    if (!traceback || !PyTraceBack_Check(traceback))
        return true;
    if (traceback == initial_traceback)
        return false;
    const PyTracebackObject *entry = (PyTracebackObject *)traceback;
    int offset = PyFrame_GetLasti(entry->tb_frame);
    cleanup_pyobject PyObject *code = (PyObject *)PyFrame_GetCode(entry->tb_frame);
    cleanup_pyobject PyObject *bytecode = PyCode_GetCode((PyCodeObject *)code);
    return bytecode && offset != entry->tb_lasti && offset >= 0 &&
           offset < PyBytes_GET_SIZE(bytecode) &&
           (unsigned char)PyBytes_AS_STRING(bytecode)[offset] != RERAISE;
}

void pr_remote_exception_check_stop_iterations() {
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(unconfirmed_stops); i++) {
        PyObject *const *items = PySequence_Fast_ITEMS(PyList_GET_ITEM(unconfirmed_stops, i));
        if (!was_caught(items[0], items[1]))
            pr_rpc_set_refusal(
                "the submission raised StopIteration, which ended a loop in the test early");
    }
    PyList_SetSlice(unconfirmed_stops, 0, PY_SSIZE_T_MAX, nullptr);
    PyErr_Clear();
}

/* Returns an ordinary exception with the class name and the arguments of `exception`. */
static PyObject *create_substitute(PyObject *exception) {
    cleanup_pyobject PyObject *class = PyObject_CallFunction(
        (PyObject *)&PyType_Type, "s(O){}", Py_TYPE(exception)->tp_name, substitute_base);
    return class ? PyObject_Call(class, ((PyBaseExceptionObject *)exception)->args, nullptr)
                 : nullptr;
}

/* Records `exception` if its report has a policy violation. The "file" rule is exempt: a file
 * outside the working directory appears to be missing, and tests do expect that error. */
static void record_policy_violation(PyObject *exception) {
    cleanup_pyobject PyObject *keep_alive = PyList_New(0);
    struct pr_report report;
    if (keep_alive && !pr_rpc_get_status()->policy_violation &&
        pr_remote_exception_get_report(exception, &report, keep_alive) &&
        report.violation_count > 0 && strcmp(report.violations[0].rule, "file") != 0)
        pr_rpc_record_policy_violation(exception);
}

bool pr_remote_exception_raise(PyObject *exception, struct pr_span encoded_report,
                               bool allows_stop_iteration) {
    if (!PyExceptionInstance_Check(exception))
        return pr_rpc_raise_malformed("the raised value is not an exception");
    bool needs_substitute =
        pr_rpc_is_test_runner() && is_control_flow_exception(exception, allows_stop_iteration);
    if (needs_substitute)
        pr_rpc_mark_inexact();
    bool is_expected_stop = needs_substitute && !is_control_flow_exception(exception, true) &&
                            is_stop_iteration_expected();
    cleanup_pyobject PyObject *raised =
        needs_substitute && !is_expected_stop ? create_substitute(exception) : Py_NewRef(exception);
    if (!raised)
        return false;
    if (encoded_report.size > 0) {
        cleanup_pyobject PyObject *bytes = pr_span_to_bytes(encoded_report);
        if (!bytes || PyObject_GenericSetAttr(raised, REPORT_KEY, bytes) != 0)
            return false;
        record_policy_violation(raised);
    }
    PyErr_SetObject((PyObject *)Py_TYPE(raised), raised);
    return !is_expected_stop || track_stop_iteration();
}
