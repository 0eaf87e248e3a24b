#include "host/supervisor/limit_monitor.h"
#include "host/supervisor/run_machine.h"
#include "unit.h"

constexpr size_t CASE_COUNT = 4;

static struct pr_process_state sandbox, test_runner;
static struct pr_run_status status;
static struct pr_run_machine *machine;

static void create_machine() {
    sandbox = test_runner =
        (struct pr_process_state){.is_started = true, .phase = PR_CHANNEL_RUNNING};
    status = (struct pr_run_status){.sandbox = &sandbox, .test_runner = &test_runner};
    machine = pr_run_machine_new(CASE_COUNT);
}

static void free_machine() {
    pr_run_machine_free(machine);
}

/* Records that the module has loaded and that `case_count` cases have passed. */
static void complete_cases(size_t case_count) {
    pr_run_machine_record_loaded(machine);
    for (size_t i = 0; i < case_count; i++)
        ck_assert(pr_run_machine_finish_case(machine, PR_CASE_WITHIN_LIMITS, false));
}

/* Finishes the attempt with `verdict`, and checks which cases receive its result. */
static void assert_attempt_outcome(enum pr_verdict verdict, struct pr_attempt_outcome expected) {
    struct pr_attempt_outcome actual = pr_run_machine_finish_attempt(machine, verdict);
    ck_assert_uint_eq(actual.first_index, expected.first_index);
    ck_assert_uint_eq(actual.result_count, expected.result_count);
    ck_assert_int_eq(actual.has_next_attempt, expected.has_next_attempt);
}

static void assert_case_range(size_t next_case, size_t end_case) {
    const struct pr_attempt_progress *progress = pr_run_machine_get_progress(machine);
    ck_assert_uint_eq(progress->next_case, next_case);
    ck_assert_uint_eq(progress->end_case, end_case);
    ck_assert(!progress->is_loaded && !progress->has_final_report && !progress->is_sandbox_lost);
}

START_TEST(test_attempt_finishes_after_both_processes_exit) {
    ck_assert_int_eq(pr_run_status_select_action(&status), PR_RUN_WAIT);
    sandbox.has_exited = true;
    ck_assert_int_eq(pr_run_status_select_action(&status), PR_RUN_WAIT);
    test_runner.has_exited = true;
    ck_assert_int_eq(pr_run_status_select_action(&status), PR_RUN_FINISH_ATTEMPT);
}

START_TEST(test_each_kind_of_failure_kills_processes) {
    bool *flags[] = {&status.has_exceeded_limit, &status.has_internal_error,
                     &sandbox.has_protocol_error, &test_runner.has_protocol_error};
    PR_FOR_EACH(flag, flags) {
        **flag = true;
        ck_assert_int_eq(pr_run_status_select_action(&status), PR_RUN_KILL_PROCESSES);
        **flag = false;
    }
}

START_TEST(test_exceeded_limit_spares_test_runner_that_must_report_exactness) {
    status.has_exceeded_limit = status.needs_exactness = true;
    ck_assert_int_eq(pr_run_status_select_action(&status), PR_RUN_KILL_SANDBOX);
    status.has_internal_error = true;
    ck_assert_int_eq(pr_run_status_select_action(&status), PR_RUN_KILL_PROCESSES);
}

START_TEST(test_wait_for_late_report_ends_with_first_report) {
    ck_assert(pr_run_machine_can_await_report(machine));
    ck_assert(pr_run_machine_record_late_report(machine));
    ck_assert(!pr_run_machine_can_await_report(machine));
    ck_assert(!pr_run_machine_record_late_report(machine));
}

START_TEST(test_wait_for_late_report_times_out_before_zygote_is_killed) {
    sandbox.is_killed = true;
    while (pr_run_machine_can_await_report(machine))
        ck_assert(!pr_run_machine_handle_timer(machine, &status).kill_zygote);
}

START_TEST(test_sandbox_exit_during_setup_kills_test_runner) {
    sandbox.phase = PR_CHANNEL_CONFINED;
    sandbox.has_exited = true;
    ck_assert_int_eq(pr_run_status_select_action(&status), PR_RUN_KILL_PROCESSES);
}

START_TEST(test_job_without_cases_has_one_result) {
    pr_run_machine_free(machine);
    machine = pr_run_machine_new(0);
    assert_attempt_outcome(PR_PASS, (struct pr_attempt_outcome){.result_count = 1});
}

START_TEST(test_last_result_waits_for_sandbox_exit) {
    complete_cases(CASE_COUNT - 1);
    ck_assert(!pr_run_machine_finish_case(machine, PR_CASE_WITHIN_LIMITS, false));
    assert_attempt_outcome(PR_PASS,
                           (struct pr_attempt_outcome){.first_index = 3, .result_count = 1});
}

START_TEST(test_remaining_cases_get_new_sandbox_after_timeout) {
    complete_cases(1);
    assert_attempt_outcome(
        PR_TIME_LIMIT,
        (struct pr_attempt_outcome){.first_index = 1, .result_count = 1, .has_next_attempt = true});
    assert_case_range(2, CASE_COUNT);
}

START_TEST(test_remaining_cases_get_new_sandbox_after_crash) {
    complete_cases(0);
    ck_assert(!pr_run_machine_finish_case(machine, PR_CASE_WITHIN_LIMITS, true));
    assert_attempt_outcome(
        PR_RUNTIME_ERROR, (struct pr_attempt_outcome){.result_count = 1, .has_next_attempt = true});
    assert_case_range(1, CASE_COUNT);
}

START_TEST(test_load_failure_applies_to_all_cases) {
    assert_attempt_outcome(PR_SYNTAX_ERROR,
                           (struct pr_attempt_outcome){.result_count = CASE_COUNT});
}

START_TEST(test_cancellation_applies_to_all_remaining_cases) {
    complete_cases(1);
    status.has_internal_error = true;
    ck_assert_int_eq(pr_run_status_select_action(&status), PR_RUN_KILL_PROCESSES);
    assert_attempt_outcome(PR_INTERNAL_ERROR,
                           (struct pr_attempt_outcome){.first_index = 1, .result_count = 3});
}

START_TEST(test_late_memory_peak_reruns_case_alone) {
    complete_cases(1);
    ck_assert(!pr_run_machine_finish_case(machine, PR_CASE_LATE_MEMORY_PEAK, false));
    assert_attempt_outcome(PR_MEMORY_LIMIT,
                           (struct pr_attempt_outcome){.first_index = 1, .has_next_attempt = true});
    assert_case_range(1, 2);

    complete_cases(0);
    ck_assert(!pr_run_machine_finish_case(machine, PR_CASE_LATE_MEMORY_PEAK, false));
    assert_attempt_outcome(
        PR_MEMORY_LIMIT,
        (struct pr_attempt_outcome){.first_index = 1, .result_count = 1, .has_next_attempt = true});
    assert_case_range(2, CASE_COUNT);
}

START_TEST(test_peak_samples_are_rate_limited) {
    pr_run_machine_record_ready(machine, 1'000'000);
    ck_assert(!pr_run_machine_request_peak_sample(machine, 1'002'000));
    ck_assert(pr_run_machine_request_peak_sample(machine, 1'002'001));
    ck_assert(!pr_run_machine_request_peak_sample(machine, 1'004'001));
}

START_TEST(test_timer_kills_sandbox_that_outlives_test_runner_unless_lost) {
    ck_assert(!pr_run_machine_handle_timer(machine, &status).kill_sandbox);
    test_runner.has_exited = true;
    ck_assert(pr_run_machine_handle_timer(machine, &status).kill_sandbox);
    pr_run_machine_finish_case(machine, PR_CASE_WITHIN_LIMITS, true);
    ck_assert(!pr_run_machine_handle_timer(machine, &status).kill_sandbox);
}

START_TEST(test_zygote_is_killed_after_kill_timeout) {
    ck_assert(!pr_run_machine_handle_timer(machine, &status).resend_kill);
    sandbox.is_killed = true;
    for (int64_t waited_us = 0; waited_us < PR_KILL_TIMEOUT_US;
         waited_us += PR_SAMPLE_INTERVAL_US) {
        struct pr_run_timer_actions actions = pr_run_machine_handle_timer(machine, &status);
        ck_assert(actions.resend_kill && !actions.kill_zygote);
    }
    ck_assert(pr_run_machine_handle_timer(machine, &status).kill_zygote);
}

PR_TEST_SUITE("host/supervisor/run_machine") {
    tcase_add_checked_fixture(test_case, create_machine, free_machine);
    tcase_add_test(test_case, test_attempt_finishes_after_both_processes_exit);
    tcase_add_test(test_case, test_each_kind_of_failure_kills_processes);
    tcase_add_test(test_case, test_exceeded_limit_spares_test_runner_that_must_report_exactness);
    tcase_add_test(test_case, test_wait_for_late_report_ends_with_first_report);
    tcase_add_test(test_case, test_wait_for_late_report_times_out_before_zygote_is_killed);
    tcase_add_test(test_case, test_sandbox_exit_during_setup_kills_test_runner);
    tcase_add_test(test_case, test_job_without_cases_has_one_result);
    tcase_add_test(test_case, test_last_result_waits_for_sandbox_exit);
    tcase_add_test(test_case, test_remaining_cases_get_new_sandbox_after_timeout);
    tcase_add_test(test_case, test_remaining_cases_get_new_sandbox_after_crash);
    tcase_add_test(test_case, test_load_failure_applies_to_all_cases);
    tcase_add_test(test_case, test_cancellation_applies_to_all_remaining_cases);
    tcase_add_test(test_case, test_late_memory_peak_reruns_case_alone);
    tcase_add_test(test_case, test_peak_samples_are_rate_limited);
    tcase_add_test(test_case, test_timer_kills_sandbox_that_outlives_test_runner_unless_lost);
    tcase_add_test(test_case, test_zygote_is_killed_after_kill_timeout);
}
