#include "guest/test_runner/verdicts.h"

#include "guest/exit/failure.h"
#include "guest/rpc/remote_exception.h"
#include "guest/rpc/status.h"

#include <stdarg.h>

/* Enough for any real answer, and small enough for the quadratic conversion to stay fast. */
constexpr int MAX_REPR_DIGIT_COUNT = 100'000;

/* Empty unless the submission runs in this process. */
static char submission_file_name[NAME_MAX + 1];

void pr_report_set_verdict(struct pr_report *report, enum pr_verdict verdict, PyObject *keepalive,
                           const char *format, ...) {
    PyErr_Clear();
    va_list arguments;
    va_start(arguments, format);
    cleanup_pyobject PyObject *message = PyUnicode_FromFormatV(format, arguments);
    va_end(arguments);
    report->verdict = verdict;
    report->message = pr_str_to_utf8(message, keepalive);
}

/* Returns repr(`value`) with the digit limit for integers raised to MAX_REPR_DIGIT_COUNT. */
static PyObject *format_repr_with_large_ints(PyObject *value) {
    PyObject *set_limit = PySys_GetObject("set_int_max_str_digits");
    cleanup_pyobject PyObject *saved_limit =
        PyObject_CallNoArgs(PySys_GetObject("get_int_max_str_digits"));
    cleanup_pyobject PyObject *result =
        saved_limit ? PyObject_CallFunction(set_limit, "i", MAX_REPR_DIGIT_COUNT) : nullptr;
    if (!result)
        return nullptr;
    PyObject *text = PyObject_Repr(value);
    PyErr_Clear();
    Py_XDECREF(PyObject_CallOneArg(set_limit, saved_limit));
    return text;
}

const char *pr_format_repr(PyObject *value, PyObject *keepalive) {
    cleanup_pyobject PyObject *text = PyObject_Repr(value);
    bool may_exceed_digit_limit = !text && PyErr_ExceptionMatches(PyExc_ValueError);
    PyErr_Clear();
    if (may_exceed_digit_limit)
        text = format_repr_with_large_ints(value);
    PyErr_Clear();
    if (!text)
        text = PyUnicode_FromFormat("<%s that cannot be shown>", Py_TYPE(value)->tp_name);
    return pr_str_to_utf8(text, keepalive);
}

void pr_set_submission_module_name(const char *module_name) {
    snprintf(submission_file_name, sizeof submission_file_name, "%s.py", module_name);
}

bool pr_report_describe_exception(PyObject *exception, struct pr_report *report,
                                  PyObject *keepalive) {
    if (pr_remote_exception_get_report(exception, report, keepalive))
        return true;
    bool from_submission =
        *submission_file_name && pr_trim_traceback_to_file(exception, submission_file_name);
    /* An exception from the test loses its traceback, which would show test code to the student. */
    if (!from_submission)
        PyException_SetTraceback(exception, Py_None);
    pr_describe_failure(exception, submission_file_name, report, keepalive);
    if (!from_submission)
        report->verdict = PR_RUNTIME_ERROR;
    return from_submission;
}

/* Makes `report` a wrong answer that needs review for `reason`, and keeps its call and values. */
static void flag_for_review(struct pr_report *report, const char *reason, PyObject *keepalive) {
    *report = (struct pr_report){.needs_review = true,
                                 .call = report->call,
                                 .expected = report->expected,
                                 .actual = report->actual,
                                 .has_unknown_sides = report->has_unknown_sides};
    pr_report_set_verdict(report, PR_WRONG_ANSWER, keepalive, "%s", reason);
}

void pr_report_apply_rpc_status(struct pr_report *report, PyObject *keepalive) {
    const struct pr_rpc_status *status = pr_rpc_get_status();
    if (*status->refusal) {
        flag_for_review(report, status->refusal, keepalive);
    } else if (status->disconnected) {
        *report = (struct pr_report){.verdict = PR_RUNTIME_ERROR,
                                     .call = report->call,
                                     .message = status->disconnect_reason};
    } else if (status->policy_violation) {
        *report = (struct pr_report){.call = report->call};
        pr_report_describe_exception(status->policy_violation, report, keepalive);
    } else if (*status->denial && report->verdict == PR_RUNTIME_ERROR) {
        flag_for_review(report, status->denial, keepalive);
    }
    report->sandbox_disconnected = status->disconnected;
    report->is_exact = !status->is_inexact && !*status->refusal && !*status->denial;
    report->used_object_operations = status->used_object_operations;
}
