#include "host/report/failure_details.h"
#include "unit.h"

/* Returns the details of a call that returned `actual` instead of `expected`. */
static struct pr_failure_details describe_wrong_value(struct pr_result *result,
                                                      const char *expected, const char *actual) {
    result->verdict = PR_WRONG_ANSWER;
    return pr_describe_test_failure(
        &(struct pr_test_view){.result = result,
                               .is_call = true,
                               .expected_label = "expected",
                               .actual_label = "got",
                               .input = pr_span_from_string("f()"),
                               .expected = pr_span_from_string(expected),
                               .actual = pr_span_from_string(actual)});
}

static const struct {
    const char *actual, *expected_hint;
} hint_cases[] = {
    {"'aB'", "uppercase and lowercase differ"},
    {"'a b'", "each " PR_VISIBLE_SPACE " is a space"},
    {"'a\u200Bb'", "U+200B instead of U+0062"},
    {"'ac'", ""},
};

START_TEST(test_diff_hint_describes_first_difference) {
    cleanup_result struct pr_result *result = pr_result_new();
    cleanup_failure_details struct pr_failure_details details =
        describe_wrong_value(result, "'ab'", hint_cases[_i].actual);
    ck_assert_uint_eq(details.diff.common_prefix_size, 2);
    ck_assert_str_eq(details.diff.hint, hint_cases[_i].expected_hint);
}
END_TEST

START_TEST(test_values_without_common_prefix_have_no_diff) {
    cleanup_result struct pr_result *result = pr_result_new();
    cleanup_failure_details struct pr_failure_details details =
        describe_wrong_value(result, "6", "8");
    ck_assert_ptr_null(details.diff.expected);
    ck_assert_str_eq(details.leading_fields[1].label, "expected");
    ck_assert_str_eq(details.leading_fields[2].label, "got");
    ck_assert_ptr_null(details.leading_fields[3].label);
}
END_TEST

PR_TEST_SUITE("host/report/failure_details") {
    PR_ADD_LOOP_TEST(test_case, test_diff_hint_describes_first_difference, hint_cases);
    tcase_add_test(test_case, test_values_without_common_prefix_have_no_diff);
}
