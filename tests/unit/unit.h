/* unit.h: registration of Check tests. A test file has one PR_TEST_SUITE, named after the module
 * under test:
 *
 *     PR_TEST_SUITE("common/base/buffer") {
 *         tcase_add_test(test_case, test_buffer_append_grows_capacity);
 *         PR_ADD_LOOP_TEST(test_case, test_with_one_iteration_per_row, rows);
 *     }
 *
 * CK_RUN_CASE=common/base/buffer runs that suite alone. Each test runs in a forked process. */
#pragma once

#include "common/base/error.h"

#include <check.h>

#define PR_ADD_LOOP_TEST(test_case, test, rows)                                                    \
    tcase_add_loop_test(test_case, test, 0, PR_COUNT(rows))

#define PR_TEST_SUITE(name)                                                                        \
    static void add_tests(TCase *test_case);                                                       \
    [[gnu::constructor]] static void register_tests() {                                            \
        add_tests(pr_create_test_case(name));                                                      \
    }                                                                                              \
    static void add_tests(TCase *test_case)

/* Returns a new test case called `name`, which pr_run_tests will run. */
TCase *pr_create_test_case(const char *name);
/* Runs every registered test case and returns the exit status for main. */
int pr_run_tests(const char *program_name);
