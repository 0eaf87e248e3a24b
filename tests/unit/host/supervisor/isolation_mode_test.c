#include "host/supervisor/isolation_mode.h"
#include "unit.h"

#include <string.h>

static struct pr_startup_error make_failure(bool namespaces_denied, const char *message) {
    struct pr_startup_error failure = {.namespaces_denied = namespaces_denied};
    pr_error_set(&failure.error, PR_UNSUPPORTED, "%s", message);
    return failure;
}

START_TEST(test_read_environment_accepts_names_in_any_case) {
    enum pr_isolation_mode mode;
    struct pr_error err;
    setenv("PROCTOR_TIER", "LandLock", 1);
    ck_assert(pr_isolation_mode_read_environment(&mode, &err) && mode == PR_ISOLATION_LANDLOCK);
    setenv("PROCTOR_TIER", "", 1);
    ck_assert(pr_isolation_mode_read_environment(&mode, &err) && mode == PR_ISOLATION_AUTO);
}
END_TEST

START_TEST(test_read_environment_rejects_unknown_name) {
    enum pr_isolation_mode mode;
    struct pr_error err;
    setenv("PROCTOR_TIER", "none", 1);
    ck_assert(!pr_isolation_mode_read_environment(&mode, &err));
    ck_assert_int_eq(err.kind, PR_BAD_INPUT);
}
END_TEST

START_TEST(test_auto_mode_falls_back_to_landlock_once) {
    struct pr_isolation_probe *probe = pr_isolation_probe_new(PR_ISOLATION_AUTO);
    struct pr_startup_error failure = make_failure(true, "unshare denied");
    ck_assert(pr_isolation_probe_record_failure(probe, &failure));
    ck_assert_int_eq(pr_isolation_probe_get_mode(probe), PR_ISOLATION_LANDLOCK);
    failure = make_failure(false, "no ABI");
    ck_assert(!pr_isolation_probe_record_failure(probe, &failure));
    ck_assert_ptr_nonnull(strstr(failure.error.message, "unshare denied. Landlock: no ABI"));
    pr_isolation_probe_free(probe);
}
END_TEST

START_TEST(test_auto_mode_keeps_namespaces_after_unrelated_failure) {
    struct pr_isolation_probe *probe = pr_isolation_probe_new(PR_ISOLATION_AUTO);
    struct pr_startup_error failure = make_failure(false, "no seccomp");
    ck_assert(!pr_isolation_probe_record_failure(probe, &failure));
    ck_assert_int_eq(pr_isolation_probe_get_mode(probe), PR_ISOLATION_AUTO);
    ck_assert_str_eq(failure.error.message, "no seccomp");
    pr_isolation_probe_free(probe);
}
END_TEST

START_TEST(test_explicit_mode_never_falls_back) {
    struct pr_isolation_probe *probe = pr_isolation_probe_new(PR_ISOLATION_BOTH);
    struct pr_startup_error failure = make_failure(true, "unshare denied");
    ck_assert(!pr_isolation_probe_record_failure(probe, &failure));
    ck_assert_int_eq(pr_isolation_probe_get_mode(probe), PR_ISOLATION_BOTH);
    pr_isolation_probe_free(probe);
}
END_TEST

PR_TEST_SUITE("host/supervisor/isolation_mode") {
    tcase_add_test(test_case, test_read_environment_accepts_names_in_any_case);
    tcase_add_test(test_case, test_read_environment_rejects_unknown_name);
    tcase_add_test(test_case, test_auto_mode_falls_back_to_landlock_once);
    tcase_add_test(test_case, test_auto_mode_keeps_namespaces_after_unrelated_failure);
    tcase_add_test(test_case, test_explicit_mode_never_falls_back);
}
