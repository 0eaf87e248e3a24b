#include "guest/policy/policy_fixture.h"
#include "guest/policy/static_check.h"

/* Asserts that compiling `source` gives the `expected` result of pr_test_take_violations. */
static void assert_violations(const char *source, const char *expected) {
    cleanup_pyobject PyObject *globals = PyDict_New();
    Py_XDECREF(pr_test_compile_submission(source, globals));
    const char *actual = pr_test_take_violations();
    ck_assert_msg(strcmp(actual, expected) == 0, "%s: expected '%s', got '%s'", source, expected,
                  actual);
}

START_TEST(test_violations_are_sorted_by_line) {
    pr_test_apply_policy();
    assert_violations("sorted([])\nimport os\nf.__globals__", "builtin:1 import:2 attribute:3");
}
END_TEST

START_TEST(test_comments_and_strings_are_not_violations) {
    pr_test_apply_policy();
    assert_violations("# import os\nx = 'sorted(f.__globals__)'", "");
}
END_TEST

START_TEST(test_builtin_is_shadowed_only_in_binding_scope) {
    pr_test_apply_policy();
    assert_violations("def f():\n    return sorted([])\ndef sorted(x): pass", "");
    assert_violations("def f(sorted):\n    return sorted([])\nsorted([])", "builtin:3");
    assert_violations("def f():\n    global sorted\n    sorted = 1\nsorted", "");
}
END_TEST

START_TEST(test_predefined_name_is_not_a_denied_builtin) {
    pr_test_apply_policy();
    cleanup_pyobject PyObject *globals = Py_BuildValue("{si}", "sorted", 1);
    cleanup_pyobject PyObject *code = pr_test_compile_submission("sorted", globals);
    ck_assert_ptr_nonnull(code);
}
END_TEST

START_TEST(test_optional_import_is_accepted_only_in_guarded_body) {
    pr_test_apply_policy();
    assert_violations("try:\n    import os\nexcept ImportError:\n    pass", "");
    assert_violations("if TYPE_CHECKING:\n    import os\nelse:\n    import os", "import:4");
    assert_violations("try:\n    import os\nexcept ValueError:\n    pass", "import:2");
}
END_TEST

START_TEST(test_restricted_module_allows_only_listed_attributes) {
    pr_test_apply_policy();
    assert_violations("import sys as s  # alias\ns.argv\ns.modules", "attribute:3");
    assert_violations("import sys\nsys.missing_in_this_version", "");
}
END_TEST

START_TEST(test_class_pattern_keywords_are_attributes) {
    pr_test_apply_policy();
    assert_violations("match f:\n    case object(__globals__=g): pass", "attribute:2");
}
END_TEST

START_TEST(test_denied_keyword_is_reported) {
    static char *entries[] = {"+*", "-while", nullptr};
    pr_test_get_policy_config()->rules[PR_RULE_KEYWORDS] = entries;
    pr_test_apply_policy();
    assert_violations("for x in []: pass\nwhile 0: pass", "keyword:2");
}
END_TEST

START_TEST(test_unknown_node_type_is_refused) {
    pr_test_apply_policy();
    ck_assert(pr_test_run_python("import _ast\nclass NewStatement(_ast.stmt): pass"));
    cleanup_pyobject PyObject *tree = pr_test_evaluate_python("_ast.Module([NewStatement()], [])");
    cleanup_pyobject PyObject *violations = pr_static_check_find_violations(tree, nullptr);
    ck_assert_int_eq(PyList_Size(violations), 1);
    ck_assert_str_eq(PyUnicode_AsUTF8(PyTuple_GetItem(PyList_GetItem(violations, 0), 0)), "syntax");
}
END_TEST

PR_TEST_SUITE("guest/policy/static_check") {
    tcase_add_test(test_case, test_violations_are_sorted_by_line);
    tcase_add_test(test_case, test_comments_and_strings_are_not_violations);
    tcase_add_test(test_case, test_builtin_is_shadowed_only_in_binding_scope);
    tcase_add_test(test_case, test_predefined_name_is_not_a_denied_builtin);
    tcase_add_test(test_case, test_optional_import_is_accepted_only_in_guarded_body);
    tcase_add_test(test_case, test_restricted_module_allows_only_listed_attributes);
    tcase_add_test(test_case, test_class_pattern_keywords_are_attributes);
    tcase_add_test(test_case, test_denied_keyword_is_reported);
    tcase_add_test(test_case, test_unknown_node_type_is_refused);
}
