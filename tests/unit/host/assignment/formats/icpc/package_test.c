#include "host/assignment/fixture.h"
#include "unit.h"

/* Loads a package with one sample test and a group of two secret tests, plus one extra file. */
static struct pr_assignment *load_package(const char *problem_yaml, const char *extra_path,
                                          const char *extra_text, struct pr_error *err) {
    cleanup_fixture_directory char *directory = CREATE_DIRECTORY(
        "problem.yaml", problem_yaml, "data/sample/1.in", "", "data/sample/1.ans", "",
        "data/secret/g/1.in", "", "data/secret/g/1.ans", "", "data/secret/g/2.in", "",
        "data/secret/g/2.ans", "", extra_path, extra_text);
    return fixture_load_directory(directory, err);
}

START_TEST(test_package_supplies_title_limits_and_hidden_tests) {
    cleanup_assignment struct pr_assignment *assignment =
        load_package("name: {sv: Hej, en: Hello}\nlimits: {memory: 64}", ".timelimit", "1.5\n",
                     &(struct pr_error){});
    ck_assert_ptr_nonnull(assignment);
    ck_assert_str_eq(assignment->title, "Hello");
    ck_assert_int_eq(fixture_get_test(assignment, 0)->settings.limits.time_ms, 1500);
    ck_assert_int_eq(fixture_get_test(assignment, 0)->settings.limits.memory, 64 << 20);
    ck_assert(!pr_test_is_hidden(fixture_get_test(assignment, 0)));
    ck_assert(pr_test_is_hidden(fixture_get_test(assignment, 1)));
}
END_TEST

START_TEST(test_group_max_score_is_divided_among_its_tests) {
    cleanup_assignment struct pr_assignment *assignment =
        load_package("problem_format_version: 2025-09\ntype: scoring",
                     "data/secret/g/test_group.yaml", "max_score: 30", &(struct pr_error){});
    ck_assert_ptr_nonnull(assignment);
    ck_assert_int_eq(assignment->max_score, 30 * PR_POINT);
    ck_assert_int_eq(fixture_get_test(assignment, 2)->settings.points, 15 * PR_POINT);
}
END_TEST

static const struct {
    const char *problem_yaml, *path, *text, *expected_error;
} invalid_packages[] = {
    {.problem_yaml = "type: interactive", .expected_error = "cannot grade interactive"},
    {.problem_yaml = "limits: {time_limit: 0}", .expected_error = "positive number"},
    {.problem_yaml = "validation: custom",
     .path = "output_validators/v/v.cpp",
     .text = "",
     .expected_error = "not written in Python"},
    {.problem_yaml = "",
     .path = "data/testdata.yaml",
     .text = "grader_flags: best",
     .expected_error = "no flag 'best'"},
    {.problem_yaml = "",
     .path = "assignment.yaml",
     .text = "cases: [{stdout: a}]",
     .expected_error = "cannot add tests"},
};

START_TEST(test_unsupported_package_is_rejected_with_reason) {
    struct pr_error err = {};
    ck_assert_ptr_null(load_package(invalid_packages[_i].problem_yaml, invalid_packages[_i].path,
                                    invalid_packages[_i].text, &err));
    assert_error_contains(err, invalid_packages[_i].expected_error);
}
END_TEST

PR_TEST_SUITE("host/assignment/formats/icpc/package") {
    tcase_add_test(test_case, test_package_supplies_title_limits_and_hidden_tests);
    tcase_add_test(test_case, test_group_max_score_is_divided_among_its_tests);
    PR_ADD_LOOP_TEST(test_case, test_unsupported_package_is_rejected_with_reason, invalid_packages);
}
