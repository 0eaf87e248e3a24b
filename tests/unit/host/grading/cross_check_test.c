#include "host/assignment/fixture.h"
#include "host/grading/cross_check.h"
#include "unit.h"

constexpr size_t CASE_COUNT = 4;

static const struct pr_test_case cases[CASE_COUNT];
static GBytes *code_cache;
static struct pr_job sealed_job;
static struct pr_result *results[CASE_COUNT];
static struct pr_cross_check *check;

/* Every case starts as an exact pass. */
static void create_sealed_results() {
    sealed_job = (struct pr_job){
        .kind = PR_JOB_TEST,
        .limits = {.time_ms = 2000, .memory = 256 << 20, .output = 1 << 20, .threads = 8},
        .output.max_stdout_size = 100,
        .lists_artifacts = true,
        .tests = {.request = {.cases = cases, .case_count = CASE_COUNT},
                  .code_cache = &code_cache}};
    PR_FOR_EACH(result, results) {
        *result = pr_result_new();
        (*result)->is_exact = true;
    }
}

static void free_results() {
    pr_cross_check_free(TAKE_PTR(check));
    PR_FOR_EACH(result, results) {
        pr_result_unref(*result);
    }
}

static bool start_check(struct pr_cross_check_options options) {
    check = pr_cross_check_new(&sealed_job, results, CASE_COUNT, options);
    return check != nullptr;
}

static struct pr_job start_default_check() {
    ck_assert(start_check((struct pr_cross_check_options){}));
    return pr_cross_check_get_job(check);
}

START_TEST(test_exact_cases_are_repeated_only_on_request) {
    results[1]->verdict = PR_TIME_LIMIT;
    ck_assert(!start_check((struct pr_cross_check_options){}));
    ck_assert(start_check((struct pr_cross_check_options){.includes_exact_cases = true}));
}

static const enum pr_verdict final_verdicts[] = {PR_SYNTAX_ERROR, PR_POLICY_VIOLATION,
                                                 PR_INTERNAL_ERROR};

START_TEST(test_verdict_that_is_independent_of_sealing_is_not_repeated) {
    results[3]->is_exact = false;
    results[3]->verdict = final_verdicts[_i];
    ck_assert(!start_check((struct pr_cross_check_options){}));
}

START_TEST(test_unsealed_job_is_not_repeated) {
    results[0]->is_exact = false;
    sealed_job.tests.request.unsealed = true;
    ck_assert(!start_check((struct pr_cross_check_options){}));
}

START_TEST(test_load_failure_is_repeated_only_if_a_test_imports_the_submission) {
    results[3]->is_exact = false;
    results[3]->is_load_failure = true;
    ck_assert(!start_check((struct pr_cross_check_options){}));
    sealed_job.tests.request.kind = PR_TEST_REQUEST_FILE;
    start_default_check();
}

START_TEST(test_job_is_unsealed_and_shares_and_retains_nothing) {
    results[0]->is_exact = false;
    struct pr_job job = start_default_check();
    ck_assert(job.tests.request.unsealed && !job.tests.code_cache && !job.lists_artifacts);
    ck_assert_uint_eq(job.output.max_stdout_size, 0);
}

START_TEST(test_job_starts_with_first_case_of_the_same_sandbox) {
    results[0]->is_last_in_sandbox = true;
    results[2]->is_exact = false;
    struct pr_job job = start_default_check();
    ck_assert_ptr_eq(job.tests.request.cases, &cases[1]);
    for (size_t i = 0; i < 3; i++)
        ck_assert_int_eq(pr_cross_check_merge_result(check, i, pr_result_new()), i == 2);
    ck_assert_int_eq(results[1]->cross_check, PR_CROSS_CHECK_NOT_RUN);
    ck_assert_int_eq(results[2]->cross_check, PR_CROSS_CHECK_AGREES);
    ck_assert_int_eq(results[3]->cross_check, PR_CROSS_CHECK_AGREES);
}

START_TEST(test_limits_are_raised_unless_the_sandbox_exceeded_them) {
    results[0]->is_exact = false;
    results[1]->verdict = PR_TIME_LIMIT;
    results[2]->verdict = results[3]->verdict = PR_MEMORY_LIMIT;
    results[3]->is_test_runner_violation = true;
    const struct pr_limits *limits = start_default_check().tests.case_limits;
    ck_assert_int_gt(limits[0].time_ms, 2 * sealed_job.limits.time_ms);
    ck_assert_int_gt(limits[0].memory, 2 * sealed_job.limits.memory);
    ck_assert_int_lt(limits[1].time_ms, sealed_job.limits.time_ms / 3);
    ck_assert_int_eq(limits[2].memory, sealed_job.limits.memory);
    ck_assert_int_eq(limits[3].memory, limits[0].memory);
}

/* A credit of 0 stands for no partial credit. */
static const struct merge_row {
    enum pr_verdict sealed, repeated, merged;
    double sealed_credit, repeated_credit, merged_credit;
    enum pr_review_reason reason; /* 0 if the runs agree */
} merge_rows[] = {
    {.sealed = PR_PASS, .repeated = PR_PASS, .merged = PR_PASS, .merged_credit = 1},
    {.sealed = PR_WRONG_ANSWER, .repeated = PR_TIME_LIMIT, .merged = PR_WRONG_ANSWER},
    {.sealed = PR_PASS,
     .repeated = PR_RUNTIME_ERROR,
     .merged = PR_WRONG_ANSWER,
     .reason = PR_REVIEW_PASSES_ONLY_SEALED},
    {.sealed = PR_TIME_LIMIT,
     .repeated = PR_PASS,
     .merged = PR_TIME_LIMIT,
     .reason = PR_REVIEW_PASSES_ONLY_UNSEALED},
    {.sealed = PR_PASS, .repeated = PR_INTERNAL_ERROR, .merged = PR_INTERNAL_ERROR},
    {.sealed = PR_WRONG_ANSWER,
     .repeated = PR_WRONG_ANSWER,
     .merged = PR_WRONG_ANSWER,
     .repeated_credit = 0.5,
     .reason = PR_REVIEW_CREDIT_DIFFERS},
    {.sealed = PR_PASS,
     .repeated = PR_PASS,
     .merged = PR_WRONG_ANSWER,
     .sealed_credit = 0.5,
     .repeated_credit = 0.25,
     .merged_credit = 0.25,
     .reason = PR_REVIEW_CREDIT_DIFFERS},
    {.sealed = PR_WRONG_ANSWER,
     .repeated = PR_PASS,
     .merged = PR_WRONG_ANSWER,
     .sealed_credit = 0.5,
     .merged_credit = 0.5,
     .reason = PR_REVIEW_PASSES_ONLY_UNSEALED},
};

static void set_outcome(struct pr_result *result, enum pr_verdict verdict, double credit) {
    result->verdict = verdict;
    result->credit = credit;
    result->has_partial_credit = credit > 0;
}

static void assert_merged_result(const struct pr_result *result, const struct merge_row *row) {
    ck_assert_int_eq(result->verdict, row->merged);
    ck_assert_double_eq(pr_result_get_credit(result), row->merged_credit);
    ck_assert_int_eq(result->needs_review, row->reason != 0);
    ck_assert_int_eq(result->cross_check == PR_CROSS_CHECK_DIFFERS, row->reason != 0);
    ck_assert_int_eq(result->review_reason, row->reason);
    ck_assert_ptr_null(strstr(result->message, "secret"));
    ck_assert_str_eq(result->actual, "");
}

START_TEST(test_merge_never_raises_credit_or_copies_text) {
    const struct merge_row *row = &merge_rows[_i];
    results[0]->is_exact = false;
    set_outcome(results[0], row->sealed, row->sealed_credit);
    results[0]->student_result = pr_result_copy(results[0]);
    start_default_check();
    struct pr_result *repeated = pr_result_new();
    set_outcome(repeated, row->repeated, row->repeated_credit);
    repeated->message = repeated->actual = "secret";
    pr_cross_check_merge_result(check, 0, repeated);
    assert_merged_result(results[0], row);
    assert_merged_result(results[0]->student_result, row);
}

START_TEST(test_shared_failure_stays_shared_only_where_both_runs_fail) {
    cleanup_result struct pr_result *failure = fixture_create_result(PR_RUNTIME_ERROR);
    PR_FOR_EACH(result, results) {
        pr_result_unref(*result);
        *result = pr_result_ref(failure);
    }
    start_default_check();
    for (size_t i = 0; i < CASE_COUNT; i++)
        pr_cross_check_merge_result(check, i,
                                    fixture_create_result(i == 1 ? PR_PASS : PR_RUNTIME_ERROR));
    ck_assert_ptr_eq(results[0], results[2]);
    ck_assert(results[1]->needs_review && !results[0]->needs_review && !failure->needs_review);
}

PR_TEST_SUITE("host/grading/cross_check") {
    tcase_add_checked_fixture(test_case, create_sealed_results, free_results);
    tcase_add_test(test_case, test_exact_cases_are_repeated_only_on_request);
    PR_ADD_LOOP_TEST(test_case, test_verdict_that_is_independent_of_sealing_is_not_repeated,
                     final_verdicts);
    tcase_add_test(test_case, test_unsealed_job_is_not_repeated);
    tcase_add_test(test_case, test_load_failure_is_repeated_only_if_a_test_imports_the_submission);
    tcase_add_test(test_case, test_job_is_unsealed_and_shares_and_retains_nothing);
    tcase_add_test(test_case, test_job_starts_with_first_case_of_the_same_sandbox);
    tcase_add_test(test_case, test_limits_are_raised_unless_the_sandbox_exceeded_them);
    PR_ADD_LOOP_TEST(test_case, test_merge_never_raises_credit_or_copies_text, merge_rows);
    tcase_add_test(test_case, test_shared_failure_stays_shared_only_where_both_runs_fail);
}
