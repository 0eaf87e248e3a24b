#include "guest/policy/code_constraints.h"
#include "guest/policy/policy_fixture.h"

/* Checks `source` against `constraint`, with a module `helper` that calls sum(). Returns the result
 * of pr_test_take_violations. */
static const char *check_constraint(char *constraint, const char *source) {
    cleanup_pyobject PyObject *bytes = PyBytes_FromString(source);
    cleanup_pyobject PyObject *modules = Py_BuildValue("{sy}", "helper", "total = sum([])");
    Py_XDECREF(pr_code_constraints_check_source(bytes, PY_NAME("solution.py"), modules,
                                                (char *[]){constraint, nullptr}));
    return pr_test_take_violations();
}

START_TEST(test_definition_shadows_forbidden_builtin) {
    pr_test_apply_policy();
    ck_assert_str_eq(check_constraint("-sum", "x = 1\nsum([])"), "forbid:2");
    ck_assert_str_eq(check_constraint("-sum", "def sum(x): pass\nsum([])"), "");
    ck_assert_str_eq(check_constraint("-sum", "sum = 0\nprint(sum)"), "");
}
END_TEST

START_TEST(test_alias_does_not_hide_forbidden_name) {
    pr_test_apply_policy();
    ck_assert_str_eq(check_constraint("-sum", "sum = sum"), "forbid:1");
    ck_assert_str_eq(check_constraint("-math.sqrt", "import math as m\nm.sqrt(4)"), "forbid:2");
    ck_assert_str_eq(check_constraint("-math.sqrt", "from math import *\nsqrt(4)"), "forbid:2");
    ck_assert_str_eq(check_constraint("-.sort", "getattr([], 'sort')"), "forbid:1");
}
END_TEST

START_TEST(test_only_imported_modules_are_checked) {
    pr_test_apply_policy();
    ck_assert_str_eq(check_constraint("-sum", "import helper"), "forbid:0");
    ck_assert_str_eq(check_constraint("-sum", "import math"), "");
}
END_TEST

START_TEST(test_mutual_recursion_satisfies_requirement) {
    pr_test_apply_policy();
    ck_assert_str_eq(check_constraint("+recursion", "def f(): g()\ndef g(): f()"), "");
    ck_assert_str_eq(check_constraint("+recursion", "def f(): g()\ndef g(): pass"), "require:0");
}
END_TEST

START_TEST(test_uncertain_recursion_favors_the_student) {
    const char *source = "class Node:\n    def size(self): return self.next.size()";
    pr_test_apply_policy();
    ck_assert_str_eq(check_constraint("+recursion", source), "");
    ck_assert_str_eq(check_constraint("-recursion", source), "");
}
END_TEST

PR_TEST_SUITE("guest/policy/code_constraints") {
    tcase_add_test(test_case, test_definition_shadows_forbidden_builtin);
    tcase_add_test(test_case, test_alias_does_not_hide_forbidden_name);
    tcase_add_test(test_case, test_only_imported_modules_are_checked);
    tcase_add_test(test_case, test_mutual_recursion_satisfies_requirement);
    tcase_add_test(test_case, test_uncertain_recursion_favors_the_student);
}
