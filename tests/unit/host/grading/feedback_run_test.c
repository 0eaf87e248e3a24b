#include "host/assignment/fixture.h"
#include "host/grading/feedback_run.h"
#include "unit.h"

constexpr size_t CASE_COUNT = 4;

static const struct pr_test_case cases[CASE_COUNT] = {
    {.call = "a"}, {.call = "hidden"}, {.call = "c"}, {.call = "d"}};
static const bool is_hidden[CASE_COUNT] = {[1] = true}, is_prerequisite[CASE_COUNT];
static const struct pr_job job = {.kind = PR_JOB_TEST,
                                  .limits.time_ms = 2000,
                                  .tests.request = {.cases = cases, .case_count = CASE_COUNT}};
static struct pr_result *results[CASE_COUNT];
static struct pr_feedback_run *run;

static void create_results() {
    PR_FOR_EACH(result, results) {
        *result = pr_result_new();
        (*result)->actual = "secret";
    }
}

static void free_results() {
    pr_feedback_run_free(TAKE_PTR(run));
    PR_FOR_EACH(result, results) {
        pr_result_unref(*result);
    }
}

static bool start_run() {
    run = pr_feedback_run_new(&job, results, CASE_COUNT, is_hidden, is_prerequisite);
    return run != nullptr;
}

START_TEST(test_silent_pass_or_timeout_after_hidden_case_needs_no_job) {
    results[0]->verdict = PR_WRONG_ANSWER;
    results[3]->verdict = PR_TIME_LIMIT;
    ck_assert(!start_run());
    ck_assert(!results[0]->student_result && !results[1]->student_result);
    ck_assert_str_eq(results[2]->actual, "secret");
    ck_assert_str_eq(results[2]->student_result->actual, "");
    ck_assert_int_eq(results[3]->student_result->verdict, PR_TIME_LIMIT);
}

START_TEST(test_case_in_new_sandbox_keeps_its_details) {
    results[1]->is_last_in_sandbox = true;
    results[2]->verdict = PR_WRONG_ANSWER;
    ck_assert(!start_run());
    ck_assert_ptr_null(results[2]->student_result);
}

START_TEST(test_job_has_visible_cases_up_to_last_that_printed) {
    g_string_append(results[2]->stdout_text, "secret");
    ck_assert(start_run());
    struct pr_test_request request = pr_feedback_run_get_job(run).tests.request;
    ck_assert_uint_eq(request.case_count, 2);
    ck_assert_str_eq(request.cases[0].call, "a");
    ck_assert_str_eq(request.cases[1].call, "c");
}

static const enum pr_verdict repeated_verdicts[] = {PR_WRONG_ANSWER, PR_PASS, PR_INTERNAL_ERROR};

START_TEST(test_details_are_used_only_with_the_original_verdict) {
    results[2]->verdict = PR_WRONG_ANSWER;
    ck_assert(start_run());
    ck_assert(!pr_feedback_run_merge_result(run, 0, fixture_create_result(PR_WRONG_ANSWER)));
    struct pr_result *repeated = fixture_create_result(repeated_verdicts[_i]);
    repeated->actual = "public";
    ck_assert(pr_feedback_run_merge_result(run, 1, repeated));
    ck_assert(results[0]->verdict == PR_PASS && !results[0]->student_result);
    ck_assert_int_eq(results[2]->student_result->verdict, PR_WRONG_ANSWER);
    ck_assert_str_eq(results[2]->student_result->actual, _i == 0 ? "public" : "");
}

PR_TEST_SUITE("host/grading/feedback_run") {
    tcase_add_checked_fixture(test_case, create_results, free_results);
    tcase_add_test(test_case, test_silent_pass_or_timeout_after_hidden_case_needs_no_job);
    tcase_add_test(test_case, test_case_in_new_sandbox_keeps_its_details);
    tcase_add_test(test_case, test_job_has_visible_cases_up_to_last_that_printed);
    PR_ADD_LOOP_TEST(test_case, test_details_are_used_only_with_the_original_verdict,
                     repeated_verdicts);
}
