#include "host/file_fixtures.h"
#include "host/policy/policy_file.h"
#include "unit.h"

static struct pr_policy *load_policy(const char *text, struct pr_error *err) {
    create_text_file("policy.yaml", text);
    return pr_policy_load("policy.yaml", nullptr, err);
}

static void *get_decision(const struct pr_policy *policy, enum pr_rule_kind kind,
                          const char *name) {
    return g_tree_lookup(policy->rules[kind], name);
}

START_TEST(test_empty_policy_denies_builtins_and_imports) {
    cleanup_policy struct pr_policy *policy = load_policy("", &(struct pr_error){});
    ck_assert_ptr_eq(get_decision(policy, PR_RULE_BUILTINS, "*"), PR_DENIED);
    ck_assert_ptr_eq(get_decision(policy, PR_RULE_IMPORTS, "*"), PR_DENIED);
    ck_assert_ptr_eq(get_decision(policy, PR_RULE_KEYWORDS, "*"), PR_ALLOWED);
    ck_assert(pr_policy_has_restrictions(policy));
}
END_TEST

START_TEST(test_wildcard_allow_removes_all_restrictions) {
    cleanup_policy struct pr_policy *policy =
        load_policy("builtins: {allow: '*'}\nimports: {allow: '*'}", &(struct pr_error){});
    ck_assert(!pr_policy_has_restrictions(policy));
}
END_TEST

START_TEST(test_wildcard_is_applied_before_exceptions) {
    cleanup_policy struct pr_policy *policy =
        load_policy("keywords: {allow: [if], deny: ['*']}", &(struct pr_error){});
    ck_assert_ptr_eq(get_decision(policy, PR_RULE_KEYWORDS, "*"), PR_DENIED);
    ck_assert_ptr_eq(get_decision(policy, PR_RULE_KEYWORDS, "if"), PR_ALLOWED);
}
END_TEST

START_TEST(test_extending_policy_overrides_parent_regardless_of_key_order) {
    create_text_file("shared/base.yaml", "extends: root.yaml\nlimits: {time: 1s, memory: 64M}");
    create_text_file("shared/root.yaml", "shell: 5s\nnetwork: private\nhash_seed: 7");
    cleanup_policy struct pr_policy *policy = load_policy(
        "limits: {time: 2s}\nnetwork: none\nextends: shared/base.yaml", &(struct pr_error){});
    ck_assert_int_eq(policy->limits.time_ms, 2000);
    ck_assert_int_eq(policy->limits.memory, 64 << 20);
    ck_assert_int_eq(policy->shell_timeout_ms, 5000);
    ck_assert_int_eq(policy->hash_seed, 7);
    ck_assert(!policy->has_private_network);
}
END_TEST

START_TEST(test_denying_package_removes_restricted_submodules) {
    create_text_file("base.yaml", "views: {os: [sep], os.path: [join], ossify: [run]}");
    cleanup_policy struct pr_policy *policy =
        load_policy("extends: base.yaml\nimports: {deny: os}", &(struct pr_error){});
    ck_assert_ptr_eq(get_decision(policy, PR_RULE_IMPORTS, "os"), PR_DENIED);
    ck_assert_ptr_null(get_decision(policy, PR_RULE_IMPORTS, "os.path"));
    ck_assert_int_eq(g_tree_nnodes(policy->restricted_modules), 1);
    ck_assert_ptr_nonnull(
        g_tree_lookup(g_tree_lookup(policy->restricted_modules, "ossify"), "run"));
}
END_TEST

START_TEST(test_import_override_removes_attribute_restriction) {
    create_text_file("policy.yaml", "views: {os: [sep]}");
    struct pr_policy_overrides overrides = {.allowed_imports = (char *[]){"os, json", nullptr}};
    cleanup_policy struct pr_policy *policy =
        pr_policy_load_with_overrides(&overrides, "policy.yaml", nullptr, &(struct pr_error){});
    ck_assert_ptr_eq(get_decision(policy, PR_RULE_IMPORTS, "json"), PR_ALLOWED);
    ck_assert_int_eq(g_tree_nnodes(policy->restricted_modules), 0);
}
END_TEST

static const struct {
    const char *text, *expected_error;
} invalid_policies[] = {
    {"builtins: {allow: [evl]}", "'evl' is not a builtin"},
    {"keywords: {deny: else}", "'else' is not a keyword"},
    {"imports: {allow: os sys}", "'os sys' is not a Python name"},
    {"imports: {allow: os.}", "'os.' is not a Python name"},
    {"attributes: {deny: a.b}", "'a.b' is not a Python name"},
    {"limits: {cpu: 1s}", "unknown limit 'cpu'"},
    {"network: host", "network: expected private or none, not 'host'"},
    {"int_digits: 639", "int_digits: expected 0 (no limit) or at least 640, not 639"},
    {"hash_seed: 4294967296", "hash_seed: expected an integer from 0 to 4294967295"},
    {"site: missing", "site: ./missing: No such file"},
    {"extends: policy.yaml", "the policies extend each other in a cycle"},
};

START_TEST(test_invalid_policy_reports_field_and_value) {
    struct pr_error err = {};
    ck_assert_ptr_null(load_policy(invalid_policies[_i].text, &err));
    assert_input_error(&err, "policy.yaml:1: ");
    assert_input_error(&err, invalid_policies[_i].expected_error);
}
END_TEST

PR_TEST_SUITE("host/policy/policy_file") {
    use_temporary_directory(test_case);
    tcase_add_test(test_case, test_empty_policy_denies_builtins_and_imports);
    tcase_add_test(test_case, test_wildcard_allow_removes_all_restrictions);
    tcase_add_test(test_case, test_wildcard_is_applied_before_exceptions);
    tcase_add_test(test_case, test_extending_policy_overrides_parent_regardless_of_key_order);
    tcase_add_test(test_case, test_denying_package_removes_restricted_submodules);
    tcase_add_test(test_case, test_import_override_removes_attribute_restriction);
    PR_ADD_LOOP_TEST(test_case, test_invalid_policy_reports_field_and_value, invalid_policies);
}
