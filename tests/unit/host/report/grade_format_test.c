#include "host/file_fixtures.h"
#include "host/report/grade_format.h"
#include "unit.h"

START_TEST(test_default_format_depends_on_json_option) {
    ck_assert_str_eq(pr_grade_format_find(nullptr, false, &(struct pr_error){})->name, "text");
    ck_assert_str_eq(pr_grade_format_find(nullptr, true, &(struct pr_error){})->name, "json");
}
END_TEST

START_TEST(test_json_option_rejects_other_formats) {
    struct pr_error err = {};
    ck_assert_str_eq(pr_grade_format_find("JUnit", false, &err)->name, "junit");
    ck_assert_ptr_null(pr_grade_format_find("junit", true, &err));
    assert_input_error(&err, "the valid formats with --json are json, gradescope");
}
END_TEST

PR_TEST_SUITE("host/report/grade_format") {
    tcase_add_test(test_case, test_default_format_depends_on_json_option);
    tcase_add_test(test_case, test_json_option_rejects_other_formats);
}
