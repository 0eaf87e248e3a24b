#include "guest/test_runner/checker.h"

#include "guest/rpc/library.h"
#include "guest/rpc/rpc.h"
#include "guest/test_runner/code_cache.h"
#include "guest/test_runner/verdicts.h"

static PyObject *check_function;

/* Executes `source` as the module __checker__, and returns the module's dict, borrowed. */
static PyObject *execute_checker_module(const char *source) {
    PyObject *module = PyImport_AddModuleObject(PY_NAME("__checker__"));
    if (!module || !pr_library_exclude_module(module))
        return nullptr;
    PyObject *globals = PyModule_GetDict(module);
    cleanup_pyobject PyObject *code =
        pr_code_cache_compile_source(source, "checker", Py_file_input);
    if (!code || PyDict_SetItem(globals, PY_NAME("__builtins__"), pr_get_real_builtins()) != 0)
        return nullptr;
    cleanup_pyobject PyObject *result = PyEval_EvalCode(code, globals, globals);
    return result ? globals : nullptr;
}

bool pr_checker_load_source(const char *source, struct pr_error *err) {
    if (!*source)
        return true;
    PyObject *globals = execute_checker_module(source);
    if (!globals) {
        pr_error_set_from_python(err, "cannot load the checker");
        err->kind = PR_BAD_INPUT;
        return false;
    }
    check_function = Py_XNewRef(PyDict_GetItem(globals, PY_NAME("check")));
    return (check_function && PyCallable_Check(check_function)) ||
           pr_error_set(err, PR_BAD_INPUT,
                        "the checker must define check(input, expected, actual)");
}

bool pr_checker_is_loaded() {
    return check_function != nullptr;
}

/* Reports the checker's pending exception as a wrong answer. The usual cause is a malformed answer,
 * and an internal error, which has no score, would reward such answers. */
static void report_checker_exception(struct pr_report *report, PyObject *keepalive) {
    cleanup_pyobject PyObject *exception = pr_take_exception();
    report->needs_review = !PyErr_GivenExceptionMatches(exception, PyExc_AssertionError);
    if (report->needs_review)
        pr_report_set_verdict(report, PR_WRONG_ANSWER, keepalive,
                              "the checker could not read the answer: %s: %S",
                              Py_TYPE(exception)->tp_name, exception);
    else
        pr_report_set_verdict(report, PR_WRONG_ANSWER, keepalive, "%S", exception);
}

void pr_checker_check_answer(PyObject *input, PyObject *expected, PyObject *actual,
                             struct pr_report *report, PyObject *keepalive) {
    cleanup_pyobject PyObject *result =
        PyObject_CallFunctionObjArgs(check_function, input, expected, actual, nullptr);
    if (!result) {
        report_checker_exception(report, keepalive);
        return;
    }
    bool has_message = PyTuple_Check(result) && PyTuple_GET_SIZE(result) == 2;
    PyObject *score = has_message ? PyTuple_GET_ITEM(result, 0) : result;
    /* A remote object is rejected, because the submission could choose its __float__. */
    double credit = pr_rpc_is_remote_object(score) ? -1 : PyFloat_AsDouble(score);
    if (!(credit >= 0 && credit <= 1)) {
        pr_report_set_verdict(
            report, PR_INTERNAL_ERROR, keepalive,
            "the checker must return True, False or a number from 0 to 1, not this %s",
            Py_TYPE(score)->tp_name);
        return;
    }
    report->has_partial_credit = credit > 0 && credit < 1;
    report->credit = credit;
    pr_report_set_verdict(report, credit == 1 ? PR_PASS : PR_WRONG_ANSWER, keepalive, "%S",
                          has_message ? PyTuple_GET_ITEM(result, 1) : PY_NAME(""));
}
