#include "common/base/procfs.h"
#include "unit.h"

START_TEST(test_parse_field_returns_integer_after_label) {
    const char *text = "Name:\tpython3\nVmRSS:\t   12345 kB\nThreads:\t3\n";
    ck_assert_int_eq(pr_procfs_parse_field(text, "\nVmRSS:"), 12'345);
    ck_assert_int_eq(pr_procfs_parse_field(text, "\nThreads:"), 3);
    ck_assert_int_eq(pr_procfs_parse_field(text, "\nVmHWM:"), 0);
}

START_TEST(test_read_file_returns_empty_text_on_failure) {
    pr_procfs_text text;
    ck_assert(pr_procfs_read_file(getpid(), "status", text));
    ck_assert_int_eq(pr_procfs_parse_field(text, "\nPid:"), getpid());
    ck_assert(!pr_procfs_read_file(getpid(), "no-such-file", text));
    ck_assert_str_eq(text, "");
}

START_TEST(test_read_next_pid_skips_non_numeric_entries) {
    cleanup_dir DIR *threads = pr_procfs_open_directory(getpid(), "task");
    ck_assert_int_eq(pr_procfs_read_next_pid(threads), getpid());
    ck_assert_int_eq(pr_procfs_read_next_pid(threads), 0);
    ck_assert_int_eq(pr_procfs_read_next_pid(nullptr), 0);
}

PR_TEST_SUITE("common/base/procfs") {
    tcase_add_test(test_case, test_parse_field_returns_integer_after_label);
    tcase_add_test(test_case, test_read_file_returns_empty_text_on_failure);
    tcase_add_test(test_case, test_read_next_pid_skips_non_numeric_entries);
}
