#include "guest/test_runner/call_cases.h"

#include "common/base/identifier.h"
#include "guest/rpc/class_proxy.h"
#include "guest/rpc/remote_exception.h"
#include "guest/rpc/status.h"
#include "guest/test_runner/case_inputs.h"
#include "guest/test_runner/checker.h"
#include "guest/test_runner/namespace.h"
#include "guest/test_runner/value_compare.h"
#include "guest/test_runner/verdicts.h"

/* A passing case with a larger reply has no repr in its report, because formatting the value would
 * take longer than comparing it. */
constexpr size_t MAX_FORMATTED_REPLY_SIZE = 64 << 10;

static void compare_values(const struct pr_test_case *test_case, PyObject *actual,
                           PyObject *expected, struct pr_report *report, PyObject *keepalive) {
    bool is_large = pr_rpc_get_status()->last_message_size > MAX_FORMATTED_REPLY_SIZE;
    cleanup_pyobject PyObject *call =
        pr_checker_is_loaded() ? PyUnicode_FromString(test_case->call) : nullptr;
    if (call)
        pr_checker_check_answer(call, expected, actual, report, keepalive);
    else
        report->verdict =
            pr_compare_values(actual, expected, test_case->tolerance) ? PR_PASS : PR_WRONG_ANSWER;
    if (report->verdict == PR_PASS && is_large)
        return;
    /* A faulty __repr__ in the submission must not change a passing verdict. */
    pr_rpc_set_local_repr(report->verdict == PR_PASS);
    report->actual = pr_format_repr(actual, keepalive);
    report->expected = pr_format_repr(expected, keepalive);
    pr_rpc_set_local_repr(false);
}

/* Returns whether `exception` is an instance of the class `expected_name`. A builtin class is
 * matched by identity. Any other class is matched by name, because it is defined in the sandbox. */
static bool is_expected_exception(PyObject *exception, const char *expected_name) {
    const char *dot = strrchr(expected_name, '.');
    const char *class_name = dot ? dot + 1 : expected_name;
    PyObject *class = (PyObject *)Py_TYPE(exception);
    PyObject *builtin = dot ? nullptr : pr_get_builtin(class_name);
    if (builtin && !pr_remote_exception_is_substitute(class))
        return PyErr_GivenExceptionMatches(exception, builtin);
    cleanup_pyobject PyObject *mro = pr_class_proxy_get_mro(class);
    for (Py_ssize_t i = 0; mro && i < PyTuple_GET_SIZE(mro); i++)
        if (strcmp(((PyTypeObject *)PyTuple_GET_ITEM(mro, i))->tp_name, class_name) == 0)
            return true;
    return false;
}

static void run_raises_case(const struct pr_test_case *test_case, struct pr_report *report,
                            PyObject *keepalive) {
    cleanup_pyobject PyObject *actual = pr_namespace_evaluate_expression(test_case->call, "call");
    cleanup_pyobject PyObject *exception = pr_take_exception();
    if (actual) {
        report->actual = pr_format_repr(actual, keepalive);
        pr_report_set_verdict(report, PR_WRONG_ANSWER, keepalive,
                              "expected it to raise %s, but it returned", test_case->raises);
        return;
    }
    pr_report_describe_exception(exception, report, keepalive);
    /* A policy violation or an exceeded limit does not satisfy a catch-all class. */
    bool is_catch_all = strcmp(test_case->raises, "Exception") == 0 ||
                        strcmp(test_case->raises, "BaseException") == 0;
    if (is_expected_exception(exception, test_case->raises) &&
        (report->verdict == PR_RUNTIME_ERROR || !is_catch_all))
        *report = (struct pr_report){.verdict = PR_PASS};
}

static void run_expect_case(const struct pr_test_case *test_case, struct pr_report *report,
                            PyObject *keepalive) {
    cleanup_pyobject PyObject *call = pr_namespace_compile_expression(test_case->call, "call");
    cleanup_pyobject PyObject *expect =
        call ? pr_namespace_compile_expression(test_case->expect, "expect") : nullptr;
    cleanup_pyobject PyObject *values =
        expect ? pr_case_inputs_evaluate_case(call, expect, pr_namespace_get_globals()) : nullptr;
    cleanup_pyobject PyObject *exception = pr_take_exception();
    if (values)
        compare_values(test_case, PyTuple_GET_ITEM(values, 0), PyTuple_GET_ITEM(values, 1), report,
                       keepalive);
    else
        pr_report_describe_exception(exception, report, keepalive);
}

bool pr_call_cases_save_inputs(const struct pr_test_request *request) {
    PyObject *globals = pr_namespace_get_globals();
    for (size_t i = 0; *request->setup && i < request->case_count; i++) {
        const char *source = request->cases[i].expect;
        cleanup_pyobject PyObject *expect =
            *source ? pr_namespace_compile_expression(source, "expect") : nullptr;
        /* The case reports a syntax error when it runs. */
        PyErr_Clear();
        if (expect && pr_case_inputs_are_read_by_code(expect, globals))
            return pr_case_inputs_save_globals(globals);
    }
    return true;
}

void pr_call_case_run_expression(const struct pr_test_case *test_case, struct pr_report *report,
                                 PyObject *keepalive) {
    if (*test_case->raises)
        run_raises_case(test_case, report, keepalive);
    else
        run_expect_case(test_case, report, keepalive);
    cleanup_pyobject PyObject *missing_name = pr_namespace_take_missing_name();
    if (missing_name)
        pr_report_set_verdict(report, PR_RUNTIME_ERROR, keepalive,
                              "the submission does not define %R", missing_name);
    /* A case that names an exception class expects it even if a policy violation raised it. */
    if (*test_case->raises)
        pr_rpc_clear_policy_violation();
}

void pr_call_case_run_statements(const struct pr_test_case *test_case, struct pr_report *report,
                                 PyObject *keepalive) {
    Py_XDECREF(pr_namespace_execute_statements(test_case->call, "test"));
    cleanup_pyobject PyObject *exception = pr_take_exception();
    if (exception && !pr_report_describe_exception(exception, report, keepalive) &&
        PyErr_GivenExceptionMatches(exception, PyExc_AssertionError))
        report->verdict = PR_WRONG_ANSWER;
}

/* Returns whether `name` is the submission's module, or is called, indexed or followed by an
 * attribute in the `call` of any case of `request`. */
static bool is_submission_name(const struct pr_test_request *request, const char *name) {
    size_t length = strlen(name);
    for (size_t i = 0; i < request->case_count; i++) {
        const char *call = request->cases[i].call;
        for (const char *match = call; (match = strstr(match, name)); match++)
            if ((match == call || !pr_is_identifier_char(match[-1])) && match[length] &&
                strchr("(.[", match[length]))
                return true;
    }
    return strcmp(name, request->module_name) == 0;
}

static void validate_expect(const struct pr_test_request *request, const char *expect,
                            struct pr_report *report, PyObject *keepalive) {
    Py_XDECREF(pr_namespace_evaluate_expression(expect, "expect"));
    cleanup_pyobject PyObject *exception = pr_take_exception();
    cleanup_pyobject PyObject *missing_name = pr_namespace_take_missing_name();
    if (missing_name && !is_submission_name(request, pr_str_to_utf8(missing_name, keepalive)))
        pr_report_set_verdict(
            report, PR_RUNTIME_ERROR, keepalive,
            "expect is a Python expression, and %R is not defined in it. Quote a string, as in "
            "\"'%U'\", or write %s.%U for a name that the submission defines",
            missing_name, missing_name, request->module_name, missing_name);
    else if (exception && !missing_name)
        pr_report_set_verdict(report, PR_RUNTIME_ERROR, keepalive, "expect fails: %s: %S",
                              Py_TYPE(exception)->tp_name, exception);
}

void pr_call_case_validate_syntax(const struct pr_test_request *request,
                                  const struct pr_test_case *test_case, struct pr_report *report,
                                  PyObject *keepalive) {
    Py_XDECREF(pr_namespace_evaluate_expression(test_case->call, "call"));
    cleanup_pyobject PyObject *exception = pr_take_exception();
    cleanup_pyobject PyObject *missing_name = pr_namespace_take_missing_name();
    PyObject *builtin = pr_get_builtin(test_case->raises);
    if (!missing_name && exception && PyErr_GivenExceptionMatches(exception, PyExc_SyntaxError))
        pr_report_set_verdict(report, PR_RUNTIME_ERROR, keepalive,
                              "call is not a Python expression: %S", exception);
    else if (!missing_name)
        pr_report_set_verdict(
            report, PR_RUNTIME_ERROR, keepalive,
            "call uses nothing from the submission. Builtins and names from setup take precedence; "
            "write %s.NAME for a name that the submission defines",
            request->module_name);
    else if (builtin && !PyExceptionClass_Check(builtin))
        pr_report_set_verdict(report, PR_RUNTIME_ERROR, keepalive, "raises: %s is not an exception",
                              test_case->raises);
    else if (!*test_case->raises)
        validate_expect(request, test_case->expect, report, keepalive);
}
