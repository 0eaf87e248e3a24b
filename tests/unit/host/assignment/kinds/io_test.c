#include "host/assignment/fixture.h"
#include "host/assignment/kinds/io.h"
#include "unit.h"

static struct pr_result *create_output_result(const char *output) {
    struct pr_result *result = pr_result_new();
    g_string_append(result->stdout_text, output);
    return result;
}

/* Passes `result` to `run`, requires that another job follows, and returns that job. */
static struct pr_job get_next_job(struct pr_test_run *run, struct pr_result *result) {
    struct pr_job job = {};
    ck_assert(pr_io_test_advance_run(run, result, &job));
    return job;
}

static void finish_run(struct pr_test_run *run, struct pr_result *result) {
    ck_assert(!pr_io_test_advance_run(run, result, &(struct pr_job){}));
}

START_TEST(test_wrong_output_message_names_line_and_values) {
    cleanup_assignment struct pr_assignment *assignment =
        fixture_load_yaml("cases: [{stdin: \"1 \", stdout: \"a\\nb\"}]");
    struct pr_test_run run = {.test = fixture_get_test(assignment, 0)};
    get_next_job(&run, nullptr);
    finish_run(&run, create_output_result("a\nc\n"));
    ck_assert_int_eq(run.result->verdict, PR_WRONG_ANSWER);
    ck_assert_str_eq(run.result->message, "output line 2: expected 'b', but got 'c'");
    pr_test_run_clear(&run);
}
END_TEST

START_TEST(test_failure_is_retried_with_each_input_variant) {
    cleanup_fixture_directory char *directory = CREATE_DIRECTORY("1.in", "1 \n\n", "1.ans", "ok");
    cleanup_assignment struct pr_assignment *assignment =
        fixture_load_directory(directory, &(struct pr_error){});
    struct pr_test_run run = {.test = fixture_get_test(assignment, 0)};
    ck_assert_str_eq(get_next_job(&run, nullptr).run.input.data.data, "1 \n\n");
    ck_assert_str_eq(get_next_job(&run, create_output_result("no")).run.input.data.data, "1\n\n");
    ck_assert_str_eq(get_next_job(&run, create_output_result("no")).run.input.data.data, "1\n");
    finish_run(&run, create_output_result("ok"));
    ck_assert_int_eq(run.result->verdict, PR_PASS);
    pr_test_run_clear(&run);
}
END_TEST

START_TEST(test_checker_receives_output_and_sets_credit) {
    cleanup_fixture_directory char *directory = CREATE_DIRECTORY(
        "check.py", "pass", "assignment.yaml", "cases: [{stdout: a, checker: check.py}]");
    cleanup_assignment struct pr_assignment *assignment =
        fixture_load_directory(directory, &(struct pr_error){});
    struct pr_test_run run = {.test = fixture_get_test(assignment, 0)};
    get_next_job(&run, nullptr);
    struct pr_job job = get_next_job(&run, create_output_result("b"));
    ck_assert_int_eq(job.kind, PR_JOB_TEST_RUNNER_ONLY);
    ck_assert_mem_eq(job.tests.request.checker_run.io.actual.data, "b", 1);
    struct pr_result *checker_result = fixture_create_result(PR_WRONG_ANSWER);
    checker_result->has_partial_credit = true;
    checker_result->credit = 0.5;
    finish_run(&run, checker_result);
    ck_assert_double_eq(run.result->credit, 0.5);
    ck_assert_str_eq(run.result->stdout_text->str, "b");
    pr_test_run_clear(&run);
}
END_TEST

PR_TEST_SUITE("host/assignment/kinds/io") {
    tcase_add_test(test_case, test_wrong_output_message_names_line_and_values);
    tcase_add_test(test_case, test_failure_is_retried_with_each_input_variant);
    tcase_add_test(test_case, test_checker_receives_output_and_sets_credit);
}
