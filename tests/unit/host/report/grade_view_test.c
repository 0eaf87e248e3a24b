#include "host/assignment/points.h"
#include "host/report/grade_view.h"
#include "unit.h"

static void assert_short_string(struct pr_short_string actual, const char *expected) {
    ck_assert_str_eq(actual.text, expected);
}

START_TEST(test_points_are_formatted_without_trailing_zeros) {
    assert_short_string(pr_format_points(0), "0");
    assert_short_string(pr_format_points(100 * (int64_t)PR_POINT), "100");
    assert_short_string(pr_format_points(2'500'000), "2.5");
    assert_short_string(pr_format_points(1), "0.000001");
}
END_TEST

START_TEST(test_internal_error_has_no_score) {
    assert_short_string(pr_format_score(PR_WRONG_ANSWER, 0, PR_POINT), "0/1");
    assert_short_string(pr_format_score(PR_INTERNAL_ERROR, 0, PR_POINT), "no score");
}
END_TEST

PR_TEST_SUITE("host/report/grade_view") {
    tcase_add_test(test_case, test_points_are_formatted_without_trailing_zeros);
    tcase_add_test(test_case, test_internal_error_has_no_score);
}
