#include "host/supervisor/limit_monitor.h"
#include "unit.h"

constexpr int64_t SECOND_US = 1'000'000;
constexpr int64_t SETUP_CPU_US = 5'000;
constexpr int64_t BASELINE_KB = 8'000;
constexpr int64_t MEMORY_LIMIT_KB = 1024;

static const struct pr_limits test_runner_limits = {.time_ms = 11'000, .memory = 64 << 20};
static struct pr_limits limits;
static struct pr_limit_monitor *monitor;
static int64_t now_us;

static void create_monitor() {
    limits = (struct pr_limits){.time_ms = 1000,
                                .wall_ms = 2000,
                                .memory = MEMORY_LIMIT_KB * 1024,
                                .output = 10,
                                .disk = 4096,
                                .files = 5,
                                .threads = 2,
                                .processes = 3};
    now_us = SECOND_US;
    monitor = pr_limit_monitor_new(&limits);
    pr_limit_monitor_record_ready(monitor, 0, now_us);
    struct pr_begin_message begin = {.cpu_us = SETUP_CPU_US, .timestamp_us = now_us};
    pr_limit_monitor_record_begin(monitor, &begin, BASELINE_KB);
}

static void free_monitor() {
    pr_limit_monitor_free(monitor);
}

static enum pr_throttle_action check_sample_after(int64_t delay_us, struct pr_usage_sample sample) {
    now_us += delay_us;
    sample.test_runner_limits = &test_runner_limits;
    return pr_limit_monitor_check_sample(monitor, &sample, now_us);
}

static enum pr_throttle_action check_sandbox_after(int64_t delay_us, struct pr_usage usage) {
    return check_sample_after(delay_us, (struct pr_usage_sample){.sandbox = &usage});
}

/* Checks `sample` every 100 ms for `duration_us`. */
static void repeat_sample(int64_t duration_us, struct pr_usage_sample sample) {
    for (int64_t elapsed_us = 0; elapsed_us < duration_us; elapsed_us += 100'000)
        check_sample_after(100'000, sample);
}

#define ASSERT_WITHIN_LIMITS() ck_assert_ptr_null(pr_limit_monitor_get_violation(monitor))
#define ASSERT_EXCEEDED(limit_id)                                                                  \
    ck_assert_ptr_eq(pr_limit_monitor_get_violation(monitor), &pr_limit_table[limit_id])

START_TEST(test_cpu_limit_excludes_setup_time) {
    check_sandbox_after(1, (struct pr_usage){.cpu_us = SETUP_CPU_US + SECOND_US});
    ASSERT_WITHIN_LIMITS();
    ck_assert_int_eq(pr_limit_monitor_get_step_usage(monitor, now_us).cpu_us, SECOND_US);
    check_sandbox_after(1, (struct pr_usage){.cpu_us = SETUP_CPU_US + SECOND_US + 1});
    ASSERT_EXCEEDED(PR_LIMIT_TIME);
}

START_TEST(test_each_case_has_full_cpu_limit) {
    pr_limit_monitor_start_case(monitor, 5 * SECOND_US, 0, now_us);
    pr_limit_monitor_check_total_cpu(monitor, 6 * SECOND_US);
    ASSERT_WITHIN_LIMITS();
    pr_limit_monitor_check_total_cpu(monitor, 6 * SECOND_US + 1);
    ASSERT_EXCEEDED(PR_LIMIT_TIME);
}

START_TEST(test_cpu_limit_excludes_rpc_overhead) {
    pr_limit_monitor_start_case(monitor, 0, 0, now_us);
    struct pr_usage sandbox = {.cpu_us = 3 * SECOND_US}, test_runner = {.cpu_us = 2 * SECOND_US};
    struct pr_usage_sample sample = {.sandbox = &sandbox, .test_runner = &test_runner};
    check_sample_after(1, sample);
    ASSERT_WITHIN_LIMITS();
    sandbox.cpu_us++;
    check_sample_after(1, sample);
    ASSERT_EXCEEDED(PR_LIMIT_TIME);
    ck_assert(!pr_limit_monitor_is_test_runner_violation(monitor));
}

START_TEST(test_violation_by_test_runner_is_attributed_to_test_runner) {
    struct pr_usage test_runner = {.memory_kb = 64 << 10};
    check_sample_after(1, (struct pr_usage_sample){.test_runner = &test_runner});
    ASSERT_WITHIN_LIMITS();
    test_runner.memory_kb++;
    check_sample_after(1, (struct pr_usage_sample){.test_runner = &test_runner});
    ASSERT_EXCEEDED(PR_LIMIT_MEMORY);
    ck_assert(pr_limit_monitor_is_test_runner_violation(monitor));
}

START_TEST(test_sleeping_program_exceeds_wall_time) {
    struct pr_usage_sample sample = {.sandbox = &(struct pr_usage){}};
    repeat_sample(2 * SECOND_US, sample);
    ASSERT_WITHIN_LIMITS();
    check_sample_after(1, sample);
    ASSERT_EXCEEDED(PR_LIMIT_WALL_TIME);
}

START_TEST(test_starved_program_gets_thirty_times_wall_time) {
    struct pr_usage_sample sample = {.sandbox = &(struct pr_usage){.is_runnable = true}};
    repeat_sample(60 * SECOND_US, sample);
    ASSERT_WITHIN_LIMITS();
    check_sample_after(1, sample);
    ASSERT_EXCEEDED(PR_LIMIT_WALL_TIME);
}

START_TEST(test_host_stall_is_not_charged_as_wall_time) {
    check_sandbox_after(3600 * SECOND_US, (struct pr_usage){});
    ASSERT_WITHIN_LIMITS();
}

START_TEST(test_wall_time_starts_when_zygote_is_ready) {
    repeat_sample(100 * SECOND_US, (struct pr_usage_sample){.is_starting = true});
    ASSERT_WITHIN_LIMITS();
    repeat_sample(61 * SECOND_US,
                  (struct pr_usage_sample){.is_starting = true, .is_zygote_ready = true});
    ASSERT_EXCEEDED(PR_LIMIT_WALL_TIME);
}

START_TEST(test_stopped_interval_is_excluded_from_wall_time) {
    struct pr_usage_sample sample = {.sandbox = &(struct pr_usage){}};
    repeat_sample(2 * SECOND_US, sample);
    pr_limit_monitor_suspend_sampling(monitor);
    now_us += 50 * SECOND_US;
    pr_limit_monitor_resume_sampling(monitor, 50 * SECOND_US, now_us);
    check_sample_after(0, sample);
    ASSERT_WITHIN_LIMITS();
    ck_assert_int_eq(pr_limit_monitor_get_step_usage(monitor, now_us).wall_us, 2 * SECOND_US);
}

START_TEST(test_memory_limit_excludes_baseline) {
    pr_limit_monitor_check_memory(monitor, BASELINE_KB + MEMORY_LIMIT_KB);
    ASSERT_WITHIN_LIMITS();
    ck_assert_int_eq(pr_limit_monitor_get_step_usage(monitor, now_us).memory_kb, MEMORY_LIMIT_KB);
    pr_limit_monitor_check_memory(monitor, BASELINE_KB + MEMORY_LIMIT_KB + 1);
    ASSERT_EXCEEDED(PR_LIMIT_MEMORY);
}

START_TEST(test_memory_is_not_checked_before_begin) {
    pr_limit_monitor_reset(monitor);
    pr_limit_monitor_check_memory(monitor, 100 * BASELINE_KB);
    ASSERT_WITHIN_LIMITS();
}

START_TEST(test_execution_is_not_charged_for_earlier_peak) {
    struct pr_usage usage = {.memory_kb = 10 * BASELINE_KB, .resident_kb = BASELINE_KB};
    pr_limit_monitor_start_execution(monitor, &usage, now_us);
    check_sandbox_after(1, usage);
    ASSERT_WITHIN_LIMITS();
    usage.memory_kb++;
    check_sandbox_after(1, usage);
    ASSERT_EXCEEDED(PR_LIMIT_MEMORY);
}

START_TEST(test_thread_and_process_limits_are_inclusive) {
    pr_limit_monitor_check_new_thread(monitor, 1);
    check_sandbox_after(1, (struct pr_usage){.thread_count = 2, .process_count = 3});
    ASSERT_WITHIN_LIMITS();
    pr_limit_monitor_check_new_thread(monitor, 2);
    ASSERT_EXCEEDED(PR_LIMIT_THREADS);
    pr_limit_monitor_clear_violation(monitor);
    check_sandbox_after(1, (struct pr_usage){.process_count = 4});
    ASSERT_EXCEEDED(PR_LIMIT_PROCESSES);
}

START_TEST(test_first_violation_is_retained) {
    pr_limit_monitor_record_violation(monitor, PR_LIMIT_DISK);
    pr_limit_monitor_check_case_cpu(monitor, 2 * SECOND_US);
    ASSERT_EXCEEDED(PR_LIMIT_DISK);
}

START_TEST(test_output_count_resets_for_case_but_not_for_loading) {
    ck_assert_uint_eq(pr_limit_monitor_charge_output(monitor, 8), 8);
    pr_limit_monitor_start_case(monitor, 0, 0, now_us);
    ck_assert_uint_eq(pr_limit_monitor_charge_output(monitor, 8), 8);
    ASSERT_WITHIN_LIMITS();
    pr_limit_monitor_start_step(monitor, now_us);
    ck_assert_uint_eq(pr_limit_monitor_charge_output(monitor, 8), 2);
    ASSERT_EXCEEDED(PR_LIMIT_OUTPUT);
}

START_TEST(test_disk_baseline_applies_until_usage_is_within_limits) {
    const struct pr_directory_usage excess = {.bytes = 100, .files = 50};
    pr_limit_monitor_set_disk_baseline(monitor, &excess);
    pr_limit_monitor_check_disk(monitor, &excess);
    ASSERT_WITHIN_LIMITS();
    pr_limit_monitor_check_disk(monitor, &(struct pr_directory_usage){.bytes = 4096, .files = 5});
    ck_assert(!pr_limit_monitor_has_disk_baseline(monitor));
    pr_limit_monitor_check_disk(monitor, &excess);
    ASSERT_EXCEEDED(PR_LIMIT_FILES);
}

START_TEST(test_sandbox_over_cpu_share_is_stopped_then_continued) {
    limits.millicpus = 500;
    const struct pr_usage usage = {.cpu_us = 20'000};
    ck_assert_int_eq(check_sandbox_after(20'000, usage), PR_THROTTLE_STOP);
    ck_assert_int_eq(check_sandbox_after(10'000, usage), PR_THROTTLE_STOP);
    ck_assert_int_eq(check_sandbox_after(10'000, usage), PR_THROTTLE_CONTINUE);
    ck_assert_int_eq(check_sandbox_after(10'000, usage), PR_THROTTLE_NONE);
}

START_TEST(test_sandbox_in_cgroup_is_not_throttled) {
    limits.millicpus = 500;
    struct pr_usage_sample sample = {.sandbox = &(struct pr_usage){.cpu_us = 20'000},
                                     .has_cpu_cgroup = true};
    ck_assert_int_eq(check_sample_after(20'000, sample), PR_THROTTLE_NONE);
}

START_TEST(test_sample_delay_grows_with_sample_duration) {
    ck_assert_int_eq(pr_compute_sample_delay_us(50), PR_SAMPLE_INTERVAL_US);
    ck_assert_int_eq(pr_compute_sample_delay_us(3'000), 30'000);
    ck_assert_int_eq(pr_compute_sample_delay_us(SECOND_US), 100'000);
}

PR_TEST_SUITE("host/supervisor/limit_monitor") {
    tcase_add_checked_fixture(test_case, create_monitor, free_monitor);
    tcase_add_test(test_case, test_cpu_limit_excludes_setup_time);
    tcase_add_test(test_case, test_each_case_has_full_cpu_limit);
    tcase_add_test(test_case, test_cpu_limit_excludes_rpc_overhead);
    tcase_add_test(test_case, test_violation_by_test_runner_is_attributed_to_test_runner);
    tcase_add_test(test_case, test_sleeping_program_exceeds_wall_time);
    tcase_add_test(test_case, test_starved_program_gets_thirty_times_wall_time);
    tcase_add_test(test_case, test_host_stall_is_not_charged_as_wall_time);
    tcase_add_test(test_case, test_wall_time_starts_when_zygote_is_ready);
    tcase_add_test(test_case, test_stopped_interval_is_excluded_from_wall_time);
    tcase_add_test(test_case, test_memory_limit_excludes_baseline);
    tcase_add_test(test_case, test_memory_is_not_checked_before_begin);
    tcase_add_test(test_case, test_execution_is_not_charged_for_earlier_peak);
    tcase_add_test(test_case, test_thread_and_process_limits_are_inclusive);
    tcase_add_test(test_case, test_first_violation_is_retained);
    tcase_add_test(test_case, test_output_count_resets_for_case_but_not_for_loading);
    tcase_add_test(test_case, test_disk_baseline_applies_until_usage_is_within_limits);
    tcase_add_test(test_case, test_sandbox_over_cpu_share_is_stopped_then_continued);
    tcase_add_test(test_case, test_sandbox_in_cgroup_is_not_throttled);
    tcase_add_test(test_case, test_sample_delay_grows_with_sample_duration);
}
