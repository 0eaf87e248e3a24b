#include "unit.h"

constexpr size_t MAX_TEST_CASE_COUNT = 256;
/* The timeout only ends a test that hangs, so it is long enough for a heavily loaded machine. */
constexpr int TEST_TIMEOUT_S = 300;

static TCase *test_cases[MAX_TEST_CASE_COUNT];
static size_t test_case_count;

TCase *pr_create_test_case(const char *name) {
    if (test_case_count == MAX_TEST_CASE_COUNT)
        abort();
    TCase *test_case = tcase_create(name);
    tcase_set_timeout(test_case, TEST_TIMEOUT_S);
    return test_cases[test_case_count++] = test_case;
}

int pr_run_tests(const char *program_name) {
    Suite *suite = suite_create(program_name);
    for (size_t i = 0; i < test_case_count; i++)
        suite_add_tcase(suite, test_cases[i]);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failure_count = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failure_count ? EXIT_FAILURE : EXIT_SUCCESS;
}
