#include "host/supervisor/readable_paths.h"
#include "preload_fixture.h"
#include "unit.h"

START_TEST(test_program_directory_is_readable_only_when_programs_run) {
    struct pr_error err;
    ck_assert(pr_check_path_unreadable("/usr/bin/env", pr_get_preload_policy(), false, &err));
    ck_assert(!pr_check_path_unreadable("/usr/bin/env", pr_get_preload_policy(), true, &err));
    ck_assert_int_eq(err.kind, PR_BAD_INPUT);
}
END_TEST

START_TEST(test_readable_paths_exclude_system_roots) {
    g_autoptr(GPtrArray) paths = pr_list_readable_paths(pr_get_preload_policy(), true);
    static const char *const system_roots[] = {"/", "/usr", "/etc", "/dev", "/proc"};
    PR_FOR_EACH(root, system_roots) {
        ck_assert_msg(!g_strv_contains((const char *const *)paths->pdata, *root), "%s", *root);
    }
}
END_TEST

PR_TEST_SUITE("host/supervisor/readable_paths") {
    tcase_add_test(test_case, test_program_directory_is_readable_only_when_programs_run);
    tcase_add_test(test_case, test_readable_paths_exclude_system_roots);
}
