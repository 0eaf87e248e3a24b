#include "host/file_fixtures.h"
#include "server/core/request_constraints.h"
#include "unit.h"

/* Allows the policy files first.yaml and Second.yaml. other.yaml exists but is not allowed. */
static struct pr_request_constraints *
create_constraints(const struct pr_policy_overrides *overrides) {
    create_text_file("first.yaml", "limits: {time: 1s}");
    create_text_file("Second.yaml", "limits: {time: 2s}");
    create_text_file("other.yaml", "limits: {time: 3s}");
    struct pr_request_constraints *constraints = pr_request_constraints_new(
        overrides, (char *[]){"first.yaml", "Second.yaml", nullptr}, false, &(struct pr_error){});
    ck_assert_ptr_nonnull(constraints);
    return constraints;
}

START_TEST(test_default_policy_is_first_allowed_policy) {
    struct pr_request_constraints *constraints =
        create_constraints(&(struct pr_policy_overrides){});
    ck_assert_str_eq(pr_request_constraints_get_default_name(constraints, false), "first");
    ck_assert_str_eq(pr_request_constraints_get_default_name(constraints, true), "first");
    pr_request_constraints_free(constraints);
}
END_TEST

START_TEST(test_policy_option_overrides_default_policy) {
    struct pr_request_constraints *constraints =
        create_constraints(&(struct pr_policy_overrides){.policy = "other.yaml"});
    ck_assert_int_eq(pr_request_constraints_get_default_policy(constraints)->limits.time_ms, 3000);
    pr_request_constraints_free(constraints);
}
END_TEST

START_TEST(test_compat_api_defaults_to_open_policy) {
    create_text_file("open.yaml", "");
    create_text_file("standard.yaml", "");
    struct pr_request_constraints *constraints = pr_request_constraints_new(
        &(struct pr_policy_overrides){}, (char *[]){"open.yaml", "standard.yaml", nullptr}, false,
        &(struct pr_error){});
    ck_assert_str_eq(pr_request_constraints_get_default_name(constraints, false), "standard");
    ck_assert_str_eq(pr_request_constraints_get_default_name(constraints, true), "open");
    pr_request_constraints_free(constraints);
}
END_TEST

START_TEST(test_untrusted_client_resolves_only_allowed_policies) {
    struct pr_request_constraints *constraints =
        create_constraints(&(struct pr_policy_overrides){});
    struct pr_error err;
    ck_assert_int_eq(
        pr_request_constraints_resolve_policy(constraints, "SECOND", false, nullptr, &err)
            ->limits.time_ms,
        2000);
    ck_assert_ptr_null(
        pr_request_constraints_resolve_policy(constraints, "other.yaml", false, nullptr, &err));
    assert_input_error(&err, "allowed policies: first, second");
    pr_request_constraints_free(constraints);
}
END_TEST

START_TEST(test_trusted_client_shares_one_instance_of_policy_file) {
    struct pr_request_constraints *constraints =
        create_constraints(&(struct pr_policy_overrides){});
    struct pr_error err;
    const struct pr_policy *policy =
        pr_request_constraints_resolve_policy(constraints, "other.yaml", true, nullptr, &err);
    ck_assert_int_eq(policy->limits.time_ms, 3000);
    ck_assert_ptr_eq(
        pr_request_constraints_resolve_policy(constraints, "./other.yaml", true, nullptr, &err),
        policy);
    pr_request_constraints_free(constraints);
}
END_TEST

START_TEST(test_missing_policy_file_fails_creation) {
    struct pr_error err;
    ck_assert_ptr_null(pr_request_constraints_new(
        &(struct pr_policy_overrides){.policy = "missing.yaml"}, nullptr, false, &err));
    assert_input_error(&err, "missing.yaml");
}
END_TEST

static const struct {
    struct pr_limits requested;
    const char *expected_error; /* null if the limits are allowed */
} limit_cases[] = {
    {{}, nullptr},
    {{.time_ms = 3000, .memory = 32 << 20}, nullptr},
    {{.disk = 1 << 30}, nullptr},
    {{.time_ms = 4000}, "time of 4s is above this server's 3s"},
    {{.memory = (64 << 20) + 1}, "memory"},
    {{.wall_ms = 3'600'000}, "wall_time"},
    {{.millicpus = 10}, "wall_time"},
};

START_TEST(test_requested_limits_cannot_exceed_maximum) {
    struct pr_limits max_limits = {.time_ms = 3000, .memory = 64 << 20};
    struct pr_error err;
    bool is_allowed = pr_check_requested_limits(&limit_cases[_i].requested, &max_limits, &err);
    ck_assert_int_eq(is_allowed, !limit_cases[_i].expected_error);
    if (!is_allowed)
        assert_input_error(&err, limit_cases[_i].expected_error);
}
END_TEST

PR_TEST_SUITE("server/core/request_constraints") {
    use_temporary_directory(test_case);
    tcase_add_test(test_case, test_default_policy_is_first_allowed_policy);
    tcase_add_test(test_case, test_policy_option_overrides_default_policy);
    tcase_add_test(test_case, test_compat_api_defaults_to_open_policy);
    tcase_add_test(test_case, test_untrusted_client_resolves_only_allowed_policies);
    tcase_add_test(test_case, test_trusted_client_shares_one_instance_of_policy_file);
    tcase_add_test(test_case, test_missing_policy_file_fails_creation);
    PR_ADD_LOOP_TEST(test_case, test_requested_limits_cannot_exceed_maximum, limit_cases);
}
