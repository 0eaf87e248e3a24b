#include "host/linux/resource_usage.h"
#include "unit.h"

START_TEST(test_parse_status_reads_memory_threads_and_state) {
    struct pr_thread_status status = pr_parse_thread_status(
        "Name:\ta\nState:\tR (running)\nVmHWM:\t    9000 kB\nVmRSS:\t    7000 kB\nThreads:\t4\n");
    ck_assert(status.is_runnable);
    ck_assert_int_eq(status.peak_kb, 9000);
    ck_assert_int_eq(status.resident_kb, 7000);
    ck_assert_int_eq(status.thread_count, 4);
}

START_TEST(test_parse_status_ignores_labels_inside_command_name) {
    struct pr_thread_status status =
        pr_parse_thread_status("Name:\tState:\tRVmHWM:1\nState:\tZ (zombie)\nThreads:\t2\n");
    ck_assert(!status.is_runnable);
    ck_assert_int_eq(status.peak_kb, 0);
    ck_assert_int_eq(status.thread_count, 2);
}

START_TEST(test_measure_process_fails_with_enoent_for_missing_process) {
    const struct pr_limits limits = {.processes = 1};
    struct pr_usage usage;
    ck_assert(pr_usage_measure_process(getpid(), 0, &limits, &usage));
    ck_assert_int_gt(usage.resident_kb, 0);
    ck_assert(!pr_usage_measure_process(INT32_MAX, 0, &limits, &usage));
    ck_assert_int_eq(errno, ENOENT);
}

PR_TEST_SUITE("host/linux/resource_usage") {
    tcase_add_test(test_case, test_parse_status_reads_memory_threads_and_state);
    tcase_add_test(test_case, test_parse_status_ignores_labels_inside_command_name);
    tcase_add_test(test_case, test_measure_process_fails_with_enoent_for_missing_process);
}
