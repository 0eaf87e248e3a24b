#include "host/supervisor/run_verdict.h"
#include "unit.h"

#include <signal.h>
#include <sys/wait.h>

static struct pr_job job;
static struct pr_run_summary summary;
static struct pr_result *result;
static struct pr_buffer report_frame;

static void create_summary() {
    job =
        (struct pr_job){.kind = PR_JOB_RUN,
                        .limits = {.time_ms = 2000, .memory = 64 << 20, .disk = 4096, .files = 5}};
    summary = (struct pr_run_summary){
        .job = &job, .has_begun = true, .untrusted_report = pr_span_from_string("")};
    result = pr_result_new();
}

static void free_summary() {
    pr_result_unref(result);
    pr_buffer_free(&report_frame);
}

static void set_untrusted_report(const struct pr_report *report) {
    pr_report_encode(&report_frame, report);
    summary.untrusted_report = pr_frame_get_fields(pr_buffer_get_span(&report_frame)).remaining;
}

static enum pr_verdict compute_verdict() {
    pr_verdict_complete_run(result, &summary);
    return result->verdict;
}

START_TEST(test_zero_exit_status_passes_with_usage) {
    summary.usage = (struct pr_step_usage){.cpu_us = 1, .wall_us = 2, .memory_kb = 3};
    ck_assert_int_eq(compute_verdict(), PR_PASS);
    ck_assert_int_eq(result->exit_code, 0);
    ck_assert(result->cpu_us == 1 && result->wall_us == 2 && result->memory_kb == 3);
}

START_TEST(test_nonzero_exit_status_is_runtime_error) {
    pr_run_summary_set_wait_status(&summary, W_EXITCODE(3, 0));
    ck_assert_int_eq(compute_verdict(), PR_RUNTIME_ERROR);
    ck_assert_str_eq(result->message, "the program exited with status 3");
}

START_TEST(test_fatal_signal_sets_exit_code_above_128) {
    pr_run_summary_set_wait_status(&summary, W_EXITCODE(0, SIGSEGV));
    ck_assert_int_eq(compute_verdict(), PR_RUNTIME_ERROR);
    ck_assert_int_eq(result->signal, SIGSEGV);
    ck_assert_int_eq(result->exit_code, 128 + SIGSEGV);
}

START_TEST(test_sigxfsz_is_disk_limit) {
    pr_run_summary_set_wait_status(&summary, W_EXITCODE(0, SIGXFSZ));
    ck_assert_int_eq(compute_verdict(), PR_FILE_LIMIT);
    ck_assert_ptr_eq(result->limit, &pr_limit_table[PR_LIMIT_DISK]);
}

START_TEST(test_exit_during_test_is_runtime_error) {
    job.kind = PR_JOB_TEST;
    ck_assert_int_eq(compute_verdict(), PR_RUNTIME_ERROR);
}

START_TEST(test_internal_error_overrides_exceeded_limit) {
    summary.internal_error = &(struct pr_error){.kind = PR_SYSTEM, .message = "zygote exited"};
    summary.exceeded_limit = &pr_limit_table[PR_LIMIT_TIME];
    ck_assert_int_eq(compute_verdict(), PR_INTERNAL_ERROR);
    ck_assert_str_eq(result->message, "zygote exited");
    ck_assert_ptr_null(result->limit);
}

START_TEST(test_exceeded_limit_overrides_passing_report_and_credit) {
    result->has_partial_credit = result->skipped = summary.has_test_outcome = true;
    summary.exceeded_limit = &pr_limit_table[PR_LIMIT_TIME];
    ck_assert_int_eq(compute_verdict(), PR_TIME_LIMIT);
    ck_assert(!result->has_partial_credit && !result->skipped);
}

START_TEST(test_protocol_error_overrides_passing_report) {
    summary.has_test_outcome = summary.has_protocol_error = true;
    ck_assert_int_eq(compute_verdict(), PR_RUNTIME_ERROR);
}

START_TEST(test_completed_test_ignores_sandbox_report_and_exit_status) {
    summary.has_test_outcome = true;
    set_untrusted_report(&(struct pr_report){.verdict = PR_RUNTIME_ERROR});
    pr_run_summary_set_wait_status(&summary, W_EXITCODE(0, SIGKILL));
    ck_assert_int_eq(compute_verdict(), PR_PASS);
    ck_assert_int_eq(result->exit_code, -1);
}

START_TEST(test_untrusted_report_cannot_set_credit_or_expected_value) {
    set_untrusted_report(&(struct pr_report){
        .verdict = PR_RUNTIME_ERROR,
        .needs_review = true,
        .skipped = true,
        .has_partial_credit = true,
        .credit = 1,
        .call = "forged",
        .expected = "forged",
        .error = {.type = "ValueError", .message = "bad", .line = 4},
    });
    ck_assert_int_eq(compute_verdict(), PR_RUNTIME_ERROR);
    ck_assert_str_eq(result->message, "line 4: ValueError: bad");
    ck_assert(!result->needs_review && !result->skipped && !result->has_partial_credit);
    ck_assert_str_eq(result->call, "");
    ck_assert_str_eq(result->expected, "");
}

START_TEST(test_reported_file_limit_is_identified_by_file_count) {
    set_untrusted_report(&(struct pr_report){.verdict = PR_FILE_LIMIT, .error.errnum = ENOSPC});
    summary.file_count = job.limits.files - 1;
    compute_verdict();
    ck_assert_ptr_eq(result->limit, &pr_limit_table[PR_LIMIT_DISK]);
    result->limit = nullptr;
    summary.file_count++;
    compute_verdict();
    ck_assert_ptr_eq(result->limit, &pr_limit_table[PR_LIMIT_FILES]);
}

START_TEST(test_missing_test_report_is_internal_error_unless_limit_exceeded) {
    summary.is_test_report_missing = true;
    ck_assert(pr_run_summary_has_internal_error(&summary));
    summary.exceeded_limit = &pr_limit_table[PR_LIMIT_MEMORY];
    ck_assert_int_eq(compute_verdict(), PR_MEMORY_LIMIT);
}

START_TEST(test_limit_exceeded_by_setup_code_is_bad_input) {
    summary.has_begun = false;
    summary.exceeded_limit = &pr_limit_table[PR_LIMIT_TIME];
    ck_assert_int_eq(compute_verdict(), PR_INTERNAL_ERROR);
    ck_assert_int_eq(result->error_kind, PR_SYSTEM);
    job.program.setup = "while True: pass";
    ck_assert_int_eq(compute_verdict(), PR_INTERNAL_ERROR);
    ck_assert_int_eq(result->error_kind, PR_BAD_INPUT);
}

START_TEST(test_permission_error_names_denied_system_call) {
    struct pr_denial denial = {.syscall_name = "socket", .reason = "use the network"};
    g_array_append_val(result->denials, denial);
    set_untrusted_report(&(struct pr_report){
        .verdict = PR_RUNTIME_ERROR, .error = {.type = "PermissionError", .errnum = EPERM}});
    compute_verdict();
    ck_assert_ptr_nonnull(strstr(result->message, "the system call socket was denied"));
}

START_TEST(test_aborted_execution_reports_interrupt_without_signal) {
    pr_run_summary_set_wait_status(&summary, W_EXITCODE(0, SIGKILL));
    pr_verdict_complete_lost_execution(result, &summary, true, true);
    ck_assert_str_eq(result->message, "the program was interrupted");
    ck_assert(result->exit_code == -1 && result->signal == 0);
}

START_TEST(test_execution_that_exits_its_process_is_runtime_error) {
    pr_verdict_complete_lost_execution(result, &summary, false, false);
    ck_assert_int_eq(result->verdict, PR_RUNTIME_ERROR);
    ck_assert_int_eq(result->exit_code, 0);
}

PR_TEST_SUITE("host/supervisor/run_verdict") {
    tcase_add_checked_fixture(test_case, create_summary, free_summary);
    tcase_add_test(test_case, test_zero_exit_status_passes_with_usage);
    tcase_add_test(test_case, test_nonzero_exit_status_is_runtime_error);
    tcase_add_test(test_case, test_fatal_signal_sets_exit_code_above_128);
    tcase_add_test(test_case, test_sigxfsz_is_disk_limit);
    tcase_add_test(test_case, test_exit_during_test_is_runtime_error);
    tcase_add_test(test_case, test_internal_error_overrides_exceeded_limit);
    tcase_add_test(test_case, test_exceeded_limit_overrides_passing_report_and_credit);
    tcase_add_test(test_case, test_protocol_error_overrides_passing_report);
    tcase_add_test(test_case, test_completed_test_ignores_sandbox_report_and_exit_status);
    tcase_add_test(test_case, test_untrusted_report_cannot_set_credit_or_expected_value);
    tcase_add_test(test_case, test_reported_file_limit_is_identified_by_file_count);
    tcase_add_test(test_case, test_missing_test_report_is_internal_error_unless_limit_exceeded);
    tcase_add_test(test_case, test_limit_exceeded_by_setup_code_is_bad_input);
    tcase_add_test(test_case, test_permission_error_names_denied_system_call);
    tcase_add_test(test_case, test_aborted_execution_reports_interrupt_without_signal);
    tcase_add_test(test_case, test_execution_that_exits_its_process_is_runtime_error);
}
