#include "guest/policy/policy_fixture.h"

/* Runs `source`, which must pass the static check, with the builtins table. Returns the result of
 * pr_test_take_violations. */
static const char *run_submission(const char *source) {
    cleanup_pyobject PyObject *globals = PyDict_New();
    ck_assert(pr_rules_install_in_main_module(globals, "/workspace"));
    cleanup_pyobject PyObject *code = pr_test_compile_submission(source, globals);
    ck_assert_ptr_nonnull(code);
    Py_XDECREF(PyEval_EvalCode(code, globals, globals));
    return pr_test_take_violations();
}

START_TEST(test_getattr_applies_attribute_rule) {
    pr_test_apply_policy();
    ck_assert_str_eq(run_submission("getattr(lambda: 0, '__name__')"), "");
    ck_assert_str_eq(run_submission("getattr(lambda: 0, '__globals__')"), "attribute:0");
}
END_TEST

START_TEST(test_evaluated_source_is_checked) {
    pr_test_apply_policy();
    ck_assert_str_eq(run_submission("assert eval('  1 + 1') == 2"), "");
    ck_assert_str_eq(run_submission("exec('import os')"), "import:1");
    ck_assert_str_eq(run_submission("eval('sorted', {})"), "builtin:0");
}
END_TEST

START_TEST(test_dynamic_import_applies_import_rule) {
    pr_test_apply_policy();
    ck_assert_str_eq(run_submission("__import__('random')"), "");
    ck_assert_str_eq(run_submission("__import__('os')"), "import:0");
    ck_assert_str_eq(run_submission("import importlib\nimportlib.import_module('colorsys')"),
                     "import:0");
}
END_TEST

START_TEST(test_open_refuses_reserved_descriptor) {
    pr_test_apply_policy();
    ck_assert_str_eq(run_submission("open('/dev/null').close()"), "");
    char source[32];
    snprintf(source, sizeof source, "open(%d)", PR_FD_CHANNEL);
    ck_assert_str_eq(run_submission(source), "file:0");
}
END_TEST

START_TEST(test_submission_modifies_only_a_copy_of_sys_path) {
    pr_test_apply_policy();
    ck_assert_str_eq(run_submission("import sys\n"
                                    "sys.path.append('added')\n"
                                    "assert sys.path[-1] == 'added'\n"
                                    "sys.path = ['assigned']\n"
                                    "assert sys.path == ['assigned']"),
                     "");
    ck_assert(pr_test_run_python("import sys\nassert not {'added', 'assigned'} & set(sys.path)"));
}
END_TEST

START_TEST(test_execution_separates_final_expression) {
    pr_test_apply_policy();
    cleanup_pyobject PyObject *codes =
        pr_rules_compile_execution(PY_NAME("x = 2\nx * 3"), PY_NAME("<input>"), nullptr, 0);
    ck_assert_int_eq(PyDict_SetItemString(pr_test_get_globals(), "codes", codes), 0);
    ck_assert(pr_test_run_python("exec(codes[0])\nassert eval(codes[1]) == 6"));
}
END_TEST

PR_TEST_SUITE("guest/policy/rules") {
    tcase_add_test(test_case, test_getattr_applies_attribute_rule);
    tcase_add_test(test_case, test_evaluated_source_is_checked);
    tcase_add_test(test_case, test_dynamic_import_applies_import_rule);
    tcase_add_test(test_case, test_open_refuses_reserved_descriptor);
    tcase_add_test(test_case, test_submission_modifies_only_a_copy_of_sys_path);
    tcase_add_test(test_case, test_execution_separates_final_expression);
}
