#include "host/assignment/fixture.h"
#include "host/grading/score.h"
#include "unit.h"

constexpr size_t TEST_COUNT = 3;
/* Three tests that are worth 1, 2 and 5 points. */
#define CASES "cases: [{stdout: a}, {stdout: b, points: 2}, {stdout: c, points: 5}]\n"

static const struct {
    const char *yaml;
    enum pr_verdict verdicts[TEST_COUNT];
    bool violates_constraints;
    struct pr_late_penalty late_penalty;
    enum pr_verdict expected_verdict;
    int64_t expected_points;
} score_cases[] = {
    {.yaml = CASES, .expected_verdict = PR_PASS, .expected_points = 8},
    {.yaml = CASES,
     .verdicts = {PR_PASS, PR_TIME_LIMIT, PR_WRONG_ANSWER},
     .expected_verdict = PR_TIME_LIMIT,
     .expected_points = 1},
    {.yaml = CASES,
     .verdicts = {PR_WRONG_ANSWER, PR_INTERNAL_ERROR},
     .expected_verdict = PR_INTERNAL_ERROR,
     .expected_points = 5},
    {.yaml = CASES "tests: {'*': {all_or_nothing: true}, case 3: {all_or_nothing: true}}",
     .verdicts = {PR_WRONG_ANSWER},
     .expected_verdict = PR_WRONG_ANSWER,
     .expected_points = 5},
    {.yaml = CASES "rules: {on_violation: warn}",
     .violates_constraints = true,
     .expected_verdict = PR_PASS,
     .expected_points = 8},
    {.yaml = CASES "rules: {on_violation: 20}",
     .violates_constraints = true,
     .expected_verdict = PR_POLICY_VIOLATION,
     .expected_points = 0},
    {.yaml = CASES "rules: {on_violation: 4}",
     .violates_constraints = true,
     .late_penalty = {25 * PR_POINT, true},
     .expected_verdict = PR_POLICY_VIOLATION,
     .expected_points = 3},
    {.yaml = CASES,
     .late_penalty = {20 * PR_POINT, false},
     .expected_verdict = PR_PASS,
     .expected_points = 0},
};

START_TEST(test_score_combines_verdicts_points_and_penalties) {
    auto row = &score_cases[_i];
    cleanup_assignment struct pr_assignment *assignment = fixture_load_yaml(row->yaml);
    struct pr_result *results[TEST_COUNT];
    for (size_t i = 0; i < TEST_COUNT; i++)
        results[i] = fixture_create_result(row->verdicts[i]);
    int64_t test_scores[TEST_COUNT];
    struct pr_score score = pr_compute_score(assignment, results, row->violates_constraints,
                                             &row->late_penalty, test_scores);
    ck_assert_int_eq(score.verdict, row->expected_verdict);
    ck_assert_int_eq(score.total, row->expected_points * PR_POINT);
    PR_FOR_EACH(result, results) {
        pr_result_unref(*result);
    }
}
END_TEST

START_TEST(test_partial_credit_counts_for_failing_test) {
    cleanup_assignment struct pr_assignment *assignment =
        fixture_load_yaml("cases: [{stdout: a, points: 3}]");
    cleanup_result struct pr_result *result = fixture_create_result(PR_WRONG_ANSWER);
    result->has_partial_credit = true;
    result->credit = 0.5;
    int64_t test_score;
    ck_assert_int_eq(pr_compute_score(assignment, &result, false, nullptr, &test_score).total,
                     1'500'000);
}
END_TEST

PR_TEST_SUITE("host/grading/score") {
    PR_ADD_LOOP_TEST(test_case, test_score_combines_verdicts_points_and_penalties, score_cases);
    tcase_add_test(test_case, test_partial_credit_counts_for_failing_test);
}
