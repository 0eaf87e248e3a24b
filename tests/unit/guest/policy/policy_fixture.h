/* policy_fixture.h: starts Python under a small policy that resembles `standard`. */
#pragma once

#include "guest/embedded_python.h"
#include "guest/policy/rules.h"
#include "unit.h"

/* Returns the policy's configuration, which a test may modify before pr_test_apply_policy. */
static inline struct pr_zygote_config *pr_test_get_policy_config() {
    static char *builtins[] = {"+*", "-sorted", nullptr};
    static char *imports[] = {"-*",   "+math",    "+random",    "+sys",
                              "+xml", "-xml.sax", "+importlib", nullptr};
    static char *attributes[] = {"+*", "-__globals__", "-__subclasses__", nullptr};
    static char *keywords[] = {"+*", nullptr};
    static char *views[] = {"sys:argv", "sys:path", nullptr};
    static struct pr_zygote_config config = {.options.is_restricted = true,
                                             .policy_name = "test",
                                             .rules = {[PR_RULE_BUILTINS] = builtins,
                                                       [PR_RULE_IMPORTS] = imports,
                                                       [PR_RULE_ATTRIBUTES] = attributes,
                                                       [PR_RULE_KEYWORDS] = keywords},
                                             .exposed_attributes = views};
    return &config;
}

static inline void pr_test_apply_policy() {
    ck_assert(pr_test_start_python());
    ck_assert(pr_rules_init(pr_test_get_policy_config()));
}

/* Clears the pending exception, and returns its violations as "rule:line" separated by spaces, or
 * "" if no exception is pending. The result is valid until the next call. */
static inline const char *pr_test_take_violations() {
    static PyObject *summary;
    cleanup_pyobject PyObject *exception = pr_take_exception();
    if (!exception)
        return "";
    cleanup_pyobject PyObject *violations = pr_rules_get_violations(exception);
    ck_assert_msg(violations, "unexpected %s", Py_TYPE(exception)->tp_name);
    cleanup_pyobject PyObject *format = pr_test_evaluate_python(
        "lambda violations: ' '.join(f'{each[0]}:{each[3]}' for each in violations)");
    Py_XSETREF(summary, PyObject_CallOneArg(format, violations));
    return PyUnicode_AsUTF8(summary);
}

/* Compiles `source` under the policy. Returns the code, or null with an exception pending. */
static inline PyObject *pr_test_compile_submission(const char *source, PyObject *globals) {
    cleanup_pyobject PyObject *bytes = PyBytes_FromString(source);
    return pr_rules_compile_source(bytes, PY_NAME("solution.py"), globals);
}
