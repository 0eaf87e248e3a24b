#include "host/supervisor/limit_monitor.h"
#include "host/supervisor/session_machine.h"
#include "unit.h"

static struct pr_process_state sandbox;
static struct pr_checkpoint_state checkpoint;
static struct pr_session_status status;
static struct pr_session_machine *machine;
static int64_t now_us;

static void create_machine() {
    sandbox = (struct pr_process_state){.is_started = true, .phase = PR_CHANNEL_RUNNING};
    checkpoint = (struct pr_checkpoint_state){};
    status = (struct pr_session_status){.sandbox = &sandbox, .checkpoint = &checkpoint};
    machine = pr_session_machine_new();
    now_us = 1'000'000;
}

static void free_machine() {
    pr_session_machine_free(machine);
}

/* Returns the next action at `now_us`, calling the machine in the same order as session.c. */
static enum pr_session_action get_next_action() {
    enum pr_session_action action = pr_session_machine_select_action(machine, &status);
    return action == PR_SESSION_MONITOR_EXECUTION
               ? pr_session_machine_advance_execution(machine, &status, now_us)
               : action;
}

#define ASSERT_ACTION(expected) ck_assert_int_eq(get_next_action(), expected)

static void send_execution(enum pr_checkpoint_phase checkpoint_phase) {
    pr_session_machine_start_execution(machine);
    ASSERT_ACTION(PR_SESSION_SEND_EXECUTION);
    checkpoint.phase = checkpoint_phase;
    ASSERT_ACTION(PR_SESSION_WAIT);
}

static struct pr_session_timer_actions fire_timer_after(int64_t delay_us) {
    now_us += delay_us;
    return pr_session_machine_handle_timer(machine, &status, now_us);
}

static enum pr_interrupt_action interrupt_execution() {
    return pr_session_machine_interrupt_execution(machine, now_us);
}

START_TEST(test_execution_is_sent_after_sandbox_begins) {
    sandbox.phase = PR_CHANNEL_CONFINED;
    pr_session_machine_start_execution(machine);
    ASSERT_ACTION(PR_SESSION_WAIT);
    sandbox.phase = PR_CHANNEL_RUNNING;
    ASSERT_ACTION(PR_SESSION_SEND_EXECUTION);
}

START_TEST(test_commit_waits_for_pending_fork) {
    send_execution(PR_CHECKPOINT_REQUESTED);
    checkpoint.is_fork_pending = true;
    pr_session_machine_record_execution_end(machine);
    ck_assert(!pr_session_machine_needs_final_sample(machine, &status));
    ASSERT_ACTION(PR_SESSION_WAIT);
    checkpoint = (struct pr_checkpoint_state){.phase = PR_CHECKPOINT_READY};
    ck_assert(pr_session_machine_needs_final_sample(machine, &status));
    ASSERT_ACTION(PR_SESSION_COMMIT_EXECUTION);
}

START_TEST(test_timeout_kills_executor_once_then_rolls_back) {
    send_execution(PR_CHECKPOINT_READY);
    status.exceeded_limit = &pr_limit_table[PR_LIMIT_TIME];
    ASSERT_ACTION(PR_SESSION_KILL_EXECUTOR);
    ASSERT_ACTION(PR_SESSION_WAIT);
    pr_session_machine_record_executor_exit(machine);
    ASSERT_ACTION(PR_SESSION_ROLL_BACK);
    ck_assert(!pr_session_machine_is_rollback_overdue(machine, now_us + PR_CHECKPOINT_TIMEOUT_US));
    ck_assert(
        pr_session_machine_is_rollback_overdue(machine, now_us + PR_CHECKPOINT_TIMEOUT_US + 1));

    pr_session_machine_record_rollback(machine);
    pr_session_machine_finish_execution(machine);
    status.exceeded_limit = nullptr;
    send_execution(PR_CHECKPOINT_READY);
}

START_TEST(test_violation_in_final_sample_prevents_commit) {
    send_execution(PR_CHECKPOINT_READY);
    pr_session_machine_record_execution_end(machine);
    status.exceeded_limit = &pr_limit_table[PR_LIMIT_OUTPUT];
    ASSERT_ACTION(PR_SESSION_KILL_EXECUTOR);
}

START_TEST(test_executor_crash_rolls_back_only_with_checkpoint) {
    send_execution(PR_CHECKPOINT_READY);
    pr_session_machine_record_executor_exit(machine);
    ASSERT_ACTION(PR_SESSION_ROLL_BACK);
    ck_assert(!pr_session_machine_get_progress(machine)->is_killed);
    checkpoint.phase = PR_CHECKPOINT_ABSENT;
    ASSERT_ACTION(PR_SESSION_KILL_SANDBOX);
}

START_TEST(test_kill_waits_for_requested_checkpoint_until_timeout) {
    send_execution(PR_CHECKPOINT_REQUESTED);
    status.exceeded_limit = &pr_limit_table[PR_LIMIT_TIME];
    ASSERT_ACTION(PR_SESSION_WAIT);
    now_us += PR_CHECKPOINT_TIMEOUT_US - 1;
    ASSERT_ACTION(PR_SESSION_WAIT);
    now_us++;
    ASSERT_ACTION(PR_SESSION_KILL_SANDBOX);
}

START_TEST(test_memory_violation_does_not_wait_for_checkpoint) {
    send_execution(PR_CHECKPOINT_REQUESTED);
    status.exceeded_limit = &pr_limit_table[PR_LIMIT_MEMORY];
    ASSERT_ACTION(PR_SESSION_KILL_SANDBOX);
}

START_TEST(test_timeout_without_checkpoint_interrupts_before_kill) {
    send_execution(PR_CHECKPOINT_ABSENT);
    status.exceeded_limit = &pr_limit_table[PR_LIMIT_TIME];
    ASSERT_ACTION(PR_SESSION_INTERRUPT_EXECUTION);
    ck_assert_int_eq(interrupt_execution(), PR_INTERRUPT_SEND_SIGNAL);
    now_us += PR_INTERRUPT_TIMEOUT_US - 1;
    ASSERT_ACTION(PR_SESSION_WAIT);
    now_us++;
    ASSERT_ACTION(PR_SESSION_KILL_SANDBOX);
}

START_TEST(test_ended_execution_without_checkpoint_commits_unless_over_memory) {
    send_execution(PR_CHECKPOINT_ABSENT);
    status.exceeded_limit = &pr_limit_table[PR_LIMIT_TIME];
    pr_session_machine_record_execution_end(machine);
    ASSERT_ACTION(PR_SESSION_COMMIT_EXECUTION);
    status.exceeded_limit = &pr_limit_table[PR_LIMIT_MEMORY];
    ASSERT_ACTION(PR_SESSION_KILL_SANDBOX);
}

START_TEST(test_ignored_interrupt_kills_executor_after_timeout) {
    send_execution(PR_CHECKPOINT_READY);
    ck_assert_int_eq(interrupt_execution(), PR_INTERRUPT_SEND_SIGNAL);
    fire_timer_after(PR_INTERRUPT_TIMEOUT_US);
    ASSERT_ACTION(PR_SESSION_WAIT);
    fire_timer_after(1);
    ASSERT_ACTION(PR_SESSION_KILL_EXECUTOR);
}

START_TEST(test_second_interrupt_aborts_immediately) {
    send_execution(PR_CHECKPOINT_READY);
    interrupt_execution();
    ck_assert_int_eq(interrupt_execution(), PR_INTERRUPT_ABORT);
    ASSERT_ACTION(PR_SESSION_KILL_EXECUTOR);
}

START_TEST(test_idle_session_ignores_interrupt_abort_and_response) {
    ck_assert_int_eq(interrupt_execution(), PR_INTERRUPT_IGNORE);
    ck_assert(!pr_session_machine_abort_execution(machine));
    ck_assert(!pr_session_machine_record_response(machine));
    ASSERT_ACTION(PR_SESSION_WAIT);
}

START_TEST(test_abort_before_send_cancels_without_kill) {
    pr_session_machine_start_execution(machine);
    ck_assert(pr_session_machine_abort_execution(machine));
    ASSERT_ACTION(PR_SESSION_CANCEL_EXECUTION);
}

START_TEST(test_host_request_is_forwarded_once_and_accepts_one_response) {
    send_execution(PR_CHECKPOINT_READY);
    pr_session_machine_record_host_request(machine);
    ASSERT_ACTION(PR_SESSION_FORWARD_REQUEST);
    ASSERT_ACTION(PR_SESSION_WAIT);
    ck_assert(pr_session_machine_record_response(machine));
    ck_assert(!pr_session_machine_record_response(machine));
}

START_TEST(test_interrupt_answers_current_and_later_host_requests) {
    send_execution(PR_CHECKPOINT_READY);
    pr_session_machine_record_host_request(machine);
    ASSERT_ACTION(PR_SESSION_FORWARD_REQUEST);
    ck_assert_int_eq(interrupt_execution(), PR_INTERRUPT_RESPOND);
    ck_assert(pr_session_machine_record_response(machine));
    pr_session_machine_record_host_request(machine);
    ASSERT_ACTION(PR_SESSION_REJECT_REQUEST);
}

START_TEST(test_internal_error_kills_sandbox_then_reports_loss) {
    send_execution(PR_CHECKPOINT_READY);
    status.has_internal_error = true;
    ASSERT_ACTION(PR_SESSION_KILL_SANDBOX);
    sandbox.is_killed = true;
    ASSERT_ACTION(PR_SESSION_WAIT);
    sandbox.has_exited = true;
    ASSERT_ACTION(PR_SESSION_REPORT_LOSS);
}

START_TEST(test_sandbox_lost_while_idle_is_reported_to_next_execution) {
    pr_session_machine_record_executor_exit(machine);
    ASSERT_ACTION(PR_SESSION_KILL_SANDBOX);
    sandbox.has_exited = true;
    ASSERT_ACTION(PR_SESSION_WAIT);
    pr_session_machine_start_execution(machine);
    ASSERT_ACTION(PR_SESSION_REPORT_LOSS);
}

START_TEST(test_background_violation_requires_ports_and_no_execution) {
    status.exceeded_limit = &pr_limit_table[PR_LIMIT_MEMORY];
    ck_assert(!pr_session_machine_has_background_violation(machine, &status));
    status.is_forwarding_ports = true;
    ck_assert(pr_session_machine_has_background_violation(machine, &status));
    status.exceeded_limit = nullptr;
    send_execution(PR_CHECKPOINT_READY);
    status.exceeded_limit = &pr_limit_table[PR_LIMIT_MEMORY];
    ck_assert(!pr_session_machine_has_background_violation(machine, &status));
}

START_TEST(test_timer_samples_only_running_sandbox) {
    ck_assert_int_eq(fire_timer_after(1).sample, PR_SAMPLE_NONE);
    status.is_forwarding_ports = true;
    ck_assert_int_eq(fire_timer_after(1).sample, PR_SAMPLE_BACKGROUND);
    send_execution(PR_CHECKPOINT_READY);
    ck_assert_int_eq(fire_timer_after(1).sample, PR_SAMPLE_EXECUTION);
    pr_session_machine_record_stop(machine, 0, now_us);
    struct pr_session_timer_actions actions = fire_timer_after(500);
    ck_assert_int_eq(actions.sample, PR_SAMPLE_NONE);
    ck_assert_int_eq(actions.delay_us, PR_STOPPED_INTERVAL_US);
    ck_assert_int_eq(pr_session_machine_record_resume(machine, now_us), 500);
    ck_assert_int_eq(fire_timer_after(1).sample, PR_SAMPLE_EXECUTION);
}

START_TEST(test_ineffective_kill_escalates_to_sandbox_then_zygote) {
    send_execution(PR_CHECKPOINT_READY);
    pr_session_machine_abort_execution(machine);
    ASSERT_ACTION(PR_SESSION_KILL_EXECUTOR);
    int64_t kill_us = now_us;
    while (!fire_timer_after(PR_SAMPLE_INTERVAL_US).kill_sandbox)
        continue;
    ck_assert_int_eq(now_us - kill_us, PR_CHECKPOINT_TIMEOUT_US + 2 * PR_SAMPLE_INTERVAL_US);
    sandbox.is_killed = true;
    ck_assert(fire_timer_after(PR_SAMPLE_INTERVAL_US).resend_kill);
    while (!fire_timer_after(PR_SAMPLE_INTERVAL_US).kill_zygote)
        continue;
    ck_assert_int_eq(now_us - kill_us, PR_KILL_TIMEOUT_US + PR_SAMPLE_INTERVAL_US);
}

START_TEST(test_cpu_time_of_stopped_sandbox_is_detected) {
    pr_session_machine_record_stop(machine, 500'000, now_us);
    ck_assert(!pr_session_machine_has_run_while_stopped(machine, 599'999));
    ck_assert(pr_session_machine_has_run_while_stopped(machine, 600'000));
}

START_TEST(test_third_consecutive_disk_violation_is_rejected) {
    ck_assert(pr_session_machine_record_disk_violation(machine));
    pr_session_machine_clear_disk_violations(machine);
    ck_assert(pr_session_machine_record_disk_violation(machine));
    ck_assert(pr_session_machine_record_disk_violation(machine));
    ck_assert(!pr_session_machine_record_disk_violation(machine));
}

START_TEST(test_rollback_kills_older_processes_only_for_shared_resources) {
    ck_assert(pr_rollback_includes_older_processes(&pr_limit_table[PR_LIMIT_MEMORY]));
    ck_assert(pr_rollback_includes_older_processes(&pr_limit_table[PR_LIMIT_PROCESSES]));
    ck_assert(!pr_rollback_includes_older_processes(&pr_limit_table[PR_LIMIT_TIME]));
    ck_assert(!pr_rollback_includes_older_processes(nullptr));
}

PR_TEST_SUITE("host/supervisor/session_machine") {
    tcase_add_checked_fixture(test_case, create_machine, free_machine);
    tcase_add_test(test_case, test_execution_is_sent_after_sandbox_begins);
    tcase_add_test(test_case, test_commit_waits_for_pending_fork);
    tcase_add_test(test_case, test_timeout_kills_executor_once_then_rolls_back);
    tcase_add_test(test_case, test_violation_in_final_sample_prevents_commit);
    tcase_add_test(test_case, test_executor_crash_rolls_back_only_with_checkpoint);
    tcase_add_test(test_case, test_kill_waits_for_requested_checkpoint_until_timeout);
    tcase_add_test(test_case, test_memory_violation_does_not_wait_for_checkpoint);
    tcase_add_test(test_case, test_timeout_without_checkpoint_interrupts_before_kill);
    tcase_add_test(test_case, test_ended_execution_without_checkpoint_commits_unless_over_memory);
    tcase_add_test(test_case, test_ignored_interrupt_kills_executor_after_timeout);
    tcase_add_test(test_case, test_second_interrupt_aborts_immediately);
    tcase_add_test(test_case, test_idle_session_ignores_interrupt_abort_and_response);
    tcase_add_test(test_case, test_abort_before_send_cancels_without_kill);
    tcase_add_test(test_case, test_host_request_is_forwarded_once_and_accepts_one_response);
    tcase_add_test(test_case, test_interrupt_answers_current_and_later_host_requests);
    tcase_add_test(test_case, test_internal_error_kills_sandbox_then_reports_loss);
    tcase_add_test(test_case, test_sandbox_lost_while_idle_is_reported_to_next_execution);
    tcase_add_test(test_case, test_background_violation_requires_ports_and_no_execution);
    tcase_add_test(test_case, test_timer_samples_only_running_sandbox);
    tcase_add_test(test_case, test_ineffective_kill_escalates_to_sandbox_then_zygote);
    tcase_add_test(test_case, test_cpu_time_of_stopped_sandbox_is_detected);
    tcase_add_test(test_case, test_third_consecutive_disk_violation_is_rejected);
    tcase_add_test(test_case, test_rollback_kills_older_processes_only_for_shared_resources);
}
