#include "host/assignment/fixture.h"
#include "unit.h"

START_TEST(test_overrides_take_precedence_over_case_and_default_settings) {
    cleanup_assignment struct pr_assignment *assignment = fixture_load_yaml(
        "limits: {time: 1s}\n"
        "cases: [{stdout: a}, {stdout: b, limits: {time: 2s}}, {stdout: c, limits: {time: 2s}}]\n"
        "tests: {'*': {points: 2}, case 3: {points: 5, limits: {time: 4s}}}");
    ck_assert_int_eq(fixture_get_test(assignment, 0)->settings.limits.time_ms, 1000);
    ck_assert_int_eq(fixture_get_test(assignment, 1)->settings.limits.time_ms, 2000);
    ck_assert_int_eq(fixture_get_test(assignment, 2)->settings.limits.time_ms, 4000);
    ck_assert_int_eq(assignment->max_score, 9 * PR_POINT);
}
END_TEST

START_TEST(test_override_without_matching_test_is_rejected) {
    struct pr_error err = {};
    ck_assert_ptr_null(
        fixture_try_load_yaml("cases: [{stdout: a}]\ntests: {other: {points: 2}}", &err));
    assert_error_contains(err, "no test's name matches 'other'");
}
END_TEST

START_TEST(test_groups_split_by_settings_and_keep_order) {
    cleanup_assignment struct pr_assignment *assignment = fixture_load_yaml(
        "cases: [{call: a, expect: a, hidden: true}, {call: b, expect: b}, {stdout: c},\n"
        "        {call: d, expect: d, sealed: false}]");
    ck_assert_uint_eq(assignment->groups->len, 2);
    const struct pr_test_group *group = assignment->groups->pdata[0];
    ck_assert_uint_eq(group->test_indices->len, 2);
    ck_assert_uint_eq(g_array_index(group->test_indices, size_t, 0), 0);
    ck_assert_uint_eq(g_array_index(group->test_indices, size_t, 1), 1);
}
END_TEST

START_TEST(test_cases_with_different_time_limits_share_group) {
    cleanup_assignment struct pr_assignment *assignment =
        fixture_load_yaml("cases: [{call: a, expect: a, limits: {time: 1s}}, {call: b, expect: b, "
                          "limits: {time: 9s}}]");
    ck_assert_uint_eq(assignment->groups->len, 1);
    const struct pr_test_group *group = assignment->groups->pdata[0];
    ck_assert_int_eq(group->limits.time_ms, 9000);
    ck_assert_int_eq(g_array_index(group->case_limits, struct pr_limits, 0).time_ms, 1000);
    ck_assert_int_eq(g_array_index(group->case_limits, struct pr_limits, 1).wall_ms,
                     group->limits.wall_ms);
}
END_TEST

PR_TEST_SUITE("host/assignment/test_plan") {
    tcase_add_test(test_case, test_overrides_take_precedence_over_case_and_default_settings);
    tcase_add_test(test_case, test_override_without_matching_test_is_rejected);
    tcase_add_test(test_case, test_groups_split_by_settings_and_keep_order);
    tcase_add_test(test_case, test_cases_with_different_time_limits_share_group);
}
