#include "host/assignment/fixture.h"
#include "host/grading/calibration.h"
#include "unit.h"

/* Returns a pass for 'p', a failure for 'f', and the result of a test that passes only sealed for
 * 's' or only unsealed for 'u'. */
static struct pr_result *create_result(char outcome) {
    struct pr_result *result = fixture_create_result(outcome == 'p' ? PR_PASS : PR_WRONG_ANSWER);
    result->needs_review = outcome == 's' || outcome == 'u';
    result->cross_check = result->needs_review ? PR_CROSS_CHECK_DIFFERS : PR_CROSS_CHECK_AGREES;
    result->review_reason =
        outcome == 's' ? PR_REVIEW_PASSES_ONLY_SEALED : PR_REVIEW_PASSES_ONLY_UNSEALED;
    return result;
}

/* Calibrates a one-test assignment against fake grades. Each character of `outcomes` answers one
 * request, and all must be used. */
static bool run_calibration(struct pr_assignment *assignment, const char *outcomes,
                            GPtrArray *mismatches, struct pr_error *err) {
    assignment->reference_solution = pr_submission_new("reference", pr_span_from_string(""));
    struct pr_grader grader = {.assignment = assignment};
    struct pr_calibration *calibration = pr_calibration_new(&grader, mismatches);
    struct pr_calibration_request request;
    bool succeeded = pr_calibration_advance(calibration, nullptr, &request, err);
    for (size_t i = 0; outcomes[i]; i++) {
        ck_assert(succeeded && request.solution);
        ck_assert_int_eq(request.grader->cross_checks_exact_tests, mismatches != nullptr);
        cleanup_grade struct pr_grade *grade = pr_grade_new(request.grader, request.solution);
        grade->results[0] = create_result(outcomes[i]);
        pr_grade_compute_score(grade);
        succeeded = pr_calibration_advance(calibration, grade, &request, err);
    }
    ck_assert_ptr_null(request.solution);
    pr_calibration_free(calibration);
    return succeeded;
}

static const char one_call_case[] = "cases: [{call: f(), expect: '1'}]";

START_TEST(test_passing_reference_enables_data_only_mode) {
    cleanup_assignment struct pr_assignment *assignment = fixture_load_yaml(one_call_case);
    ck_assert(run_calibration(assignment, "p", nullptr, &(struct pr_error){}));
    ck_assert(fixture_get_test(assignment, 0)->data_only);
}
END_TEST

static const char *const unconfirmed_outcomes[] = {"f", "up"};

START_TEST(test_failure_without_repeated_mismatch_is_not_an_error) {
    cleanup_assignment struct pr_assignment *assignment = fixture_load_yaml(one_call_case);
    ck_assert(run_calibration(assignment, unconfirmed_outcomes[_i], nullptr, &(struct pr_error){}));
    ck_assert(!fixture_get_test(assignment, 0)->data_only);
}
END_TEST

START_TEST(test_repeated_sealing_mismatch_is_an_error) {
    cleanup_assignment struct pr_assignment *assignment = fixture_load_yaml(one_call_case);
    struct pr_error err = {};
    ck_assert(!run_calibration(assignment, "uu", nullptr, &err));
    assert_error_contains(err, "case 1: the test needs `sealed: false`");
}
END_TEST

START_TEST(test_test_that_passes_only_sealed_is_an_error) {
    cleanup_assignment struct pr_assignment *assignment = fixture_load_yaml(one_call_case);
    struct pr_error err = {};
    ck_assert(!run_calibration(assignment, "ss", nullptr, &err));
    assert_error_contains(err, "fails it unsealed");
}
END_TEST

START_TEST(test_mismatch_list_includes_test_that_passes_only_sealed) {
    cleanup_assignment struct pr_assignment *assignment = fixture_load_yaml(one_call_case);
    g_autoptr(GPtrArray) mismatches = g_ptr_array_new_with_free_func(g_free);
    ck_assert(run_calibration(assignment, "ss", mismatches, &(struct pr_error){}));
    ck_assert_uint_eq(mismatches->len, 1);
}
END_TEST

PR_TEST_SUITE("host/grading/calibration") {
    tcase_add_test(test_case, test_passing_reference_enables_data_only_mode);
    PR_ADD_LOOP_TEST(test_case, test_failure_without_repeated_mismatch_is_not_an_error,
                     unconfirmed_outcomes);
    tcase_add_test(test_case, test_repeated_sealing_mismatch_is_an_error);
    tcase_add_test(test_case, test_test_that_passes_only_sealed_is_an_error);
    tcase_add_test(test_case, test_mismatch_list_includes_test_that_passes_only_sealed);
}
