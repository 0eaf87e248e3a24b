#include "common/model/python_names.h"
#include "unit.h"

START_TEST(test_builtin_names_include_only_vetted_functions) {
    ck_assert(pr_is_builtin_name("print"));
    ck_assert(pr_is_builtin_name("__import__"));
    ck_assert(!pr_is_builtin_name("ValueError"));
    ck_assert(!pr_is_builtin_name("prin"));
}
END_TEST

START_TEST(test_keywords_exclude_syntax_constructs) {
    ck_assert(pr_is_keyword("while"));
    ck_assert(!pr_is_keyword("loop"));
    ck_assert(!pr_is_keyword(""));
}
END_TEST

PR_TEST_SUITE("common/model/python_names") {
    tcase_add_test(test_case, test_builtin_names_include_only_vetted_functions);
    tcase_add_test(test_case, test_keywords_exclude_syntax_constructs);
}
