#include "host/supervisor/preload_set.h"
#include "preload_fixture.h"
#include "unit.h"

static const struct {
    const char *source, *expected_names;
} SOURCES[] = {
    {"import m1\nfrom m3 import x", "m1 m3"},
    {"import m10", "m10"},
    {"from numpy import random", "numpy numpy.random"},
    {"m1 = 1\nimport other", ""},
    {"", ""},
};

START_TEST(test_detection_finds_only_modules_on_import_lines) {
    struct pr_job job = pr_make_preload_job(SOURCES[_i].source);
    pr_assert_preloads(pr_detect_job_preloads(&job), SOURCES[_i].expected_names);
}
END_TEST

START_TEST(test_detection_stops_after_200_import_lines) {
    g_autoptr(GString) source = g_string_new(nullptr);
    for (int i = 0; i < 199; i++)
        g_string_append(source, "import other\n");
    g_string_append(source, "import m1\nimport m2\n");
    struct pr_job job = pr_make_preload_job(source->str);
    pr_assert_preloads(pr_detect_job_preloads(&job), "m1");
}
END_TEST

START_TEST(test_static_check_preloads_nothing) {
    struct pr_job job = pr_make_preload_job("import m1, pandas");
    job.kind = PR_JOB_STATIC_CHECK;
    pr_assert_preloads(pr_detect_job_preloads(&job), "");
}
END_TEST

START_TEST(test_session_preloads_only_libraries) {
    struct pr_job job = pr_make_preload_job("");
    job.kind = PR_JOB_SESSION;
    job.session = (struct pr_session_options){.import_hints = "import m1, pandas"};
    pr_assert_preloads(pr_detect_job_preloads(&job), "pandas");
}
END_TEST

START_TEST(test_test_file_preloads_framework_before_adapters) {
    struct pr_job job = pr_make_preload_job("");
    job.kind = PR_JOB_TEST;
    job.program.omit_traceback = true;
    job.tests = (struct pr_test_options){.request.kind = PR_TEST_REQUEST_FILE,
                                         .import_hints = "import pytest, m2"};
    pr_assert_preloads(pr_detect_job_preloads(&job), "m2 pytest _proctor.preload_frameworks");
}
END_TEST

START_TEST(test_find_libraries_returns_every_module_of_a_library) {
    struct pr_job job = pr_make_preload_job("import m1, numpy");
    pr_preload_set modules = pr_detect_job_preloads(&job);
    pr_assert_preloads(pr_preload_set_find_libraries(job.policy, modules), "numpy numpy.random");
}
END_TEST

START_TEST(test_count_modules_includes_high_bits) {
    ck_assert_int_eq(pr_preload_set_count_modules(PR_ALL_POLICY_MODULES), 120);
}
END_TEST

PR_TEST_SUITE("host/supervisor/preload_set") {
    PR_ADD_LOOP_TEST(test_case, test_detection_finds_only_modules_on_import_lines, SOURCES);
    tcase_add_test(test_case, test_detection_stops_after_200_import_lines);
    tcase_add_test(test_case, test_static_check_preloads_nothing);
    tcase_add_test(test_case, test_session_preloads_only_libraries);
    tcase_add_test(test_case, test_test_file_preloads_framework_before_adapters);
    tcase_add_test(test_case, test_find_libraries_returns_every_module_of_a_library);
    tcase_add_test(test_case, test_count_modules_includes_high_bits);
}
