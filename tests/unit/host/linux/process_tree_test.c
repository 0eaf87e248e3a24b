#include "host/linux/process_tree.h"
#include "unit.h"

#define STAT_FIELDS " 41 42 42 0 -1 4194304 100 0 0 0 7 3 20 10 20 0 1 0 987654 1000 200\n"

START_TEST(test_parse_stat_sums_cpu_time_with_reaped_children) {
    struct pr_process_stat stat;
    ck_assert(pr_parse_process_stat(42, "42 (python3) S" STAT_FIELDS, &stat));
    ck_assert_int_eq(stat.pid, 42);
    ck_assert_int_eq(stat.parent_pid, 41);
    ck_assert_int_eq(stat.cpu_ticks, 7 + 3 + 20 + 10);
    ck_assert_int_eq(stat.start_ticks, 987'654);
    ck_assert(!stat.is_zombie);
}

START_TEST(test_parse_stat_ignores_fields_inside_command_name) {
    struct pr_process_stat stat;
    ck_assert(pr_parse_process_stat(42, "42 (a) Z 1 1 1) R" STAT_FIELDS, &stat));
    ck_assert_int_eq(stat.parent_pid, 41);
    ck_assert(!stat.is_zombie);
    ck_assert(pr_parse_process_stat(42, "42 (a) Z" STAT_FIELDS, &stat));
    ck_assert(stat.is_zombie);
}

START_TEST(test_parse_stat_rejects_truncated_text) {
    struct pr_process_stat stat;
    ck_assert(!pr_parse_process_stat(42, "", &stat));
    ck_assert(!pr_parse_process_stat(42, "42 (python", &stat));
    ck_assert(!pr_parse_process_stat(42, "42 (python3) S", &stat));
}

START_TEST(test_parse_namespace_pid_returns_innermost_pid) {
    ck_assert_int_eq(pr_parse_namespace_pid("Name:\ta\nNSpid:\t900\t17\t2\nNSpgid:\t5\n"), 2);
    ck_assert_int_eq(pr_parse_namespace_pid("Name:\ta\nNSpid:\t900"), 900);
    ck_assert_int_eq(pr_parse_namespace_pid("Name:\ta\nNSpid:\nPid:\t900\n"), 0);
    ck_assert_int_eq(pr_parse_namespace_pid("Name:\ta\nPid:\t900\n"), 0);
}

START_TEST(test_select_descendants_orders_parents_first_and_omits_other_processes) {
    struct pr_process_stat processes[] = {
        {.pid = 10, .parent_pid = 1},  {.pid = 5, .parent_pid = 12},  {.pid = 20, .parent_pid = 1},
        {.pid = 12, .parent_pid = 11}, {.pid = 21, .parent_pid = 20}, {.pid = 11, .parent_pid = 10},
    };
    const pid_t expected_pids[] = {10, 11, 12, 5};
    ck_assert_uint_eq(pr_process_tree_select_descendants(processes, PR_COUNT(processes)),
                      PR_COUNT(expected_pids));
    for (size_t i = 0; i < PR_COUNT(expected_pids); i++)
        ck_assert_int_eq(processes[i].pid, expected_pids[i]);
}

PR_TEST_SUITE("host/linux/process_tree") {
    tcase_add_test(test_case, test_parse_stat_sums_cpu_time_with_reaped_children);
    tcase_add_test(test_case, test_parse_stat_ignores_fields_inside_command_name);
    tcase_add_test(test_case, test_parse_stat_rejects_truncated_text);
    tcase_add_test(test_case, test_parse_namespace_pid_returns_innermost_pid);
    tcase_add_test(test_case,
                   test_select_descendants_orders_parents_first_and_omits_other_processes);
}
