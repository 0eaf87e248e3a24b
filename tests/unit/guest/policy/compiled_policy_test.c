#include "guest/policy/compiled_policy.h"
#include "guest/policy/policy_fixture.h"

START_TEST(test_explicit_decision_overrides_wildcard) {
    pr_test_apply_policy();
    ck_assert(pr_compiled_policy_allows_name(PR_RULE_ATTRIBUTES, PY_NAME("append")));
    ck_assert(!pr_compiled_policy_allows_name(PR_RULE_ATTRIBUTES, PY_NAME("__globals__")));
}
END_TEST

START_TEST(test_rule_without_wildcard_denies_unlisted_names) {
    static char *entries[] = {"+math", nullptr};
    pr_test_get_policy_config()->rules[PR_RULE_IMPORTS] = entries;
    pr_test_apply_policy();
    ck_assert(pr_compiled_policy_allows_module(PY_NAME("math")));
    ck_assert(!pr_compiled_policy_allows_module(PY_NAME("random")));
}
END_TEST

START_TEST(test_longest_module_prefix_decides) {
    pr_test_apply_policy();
    ck_assert(pr_compiled_policy_allows_module(PY_NAME("xml.dom.minidom")));
    ck_assert(!pr_compiled_policy_allows_module(PY_NAME("xml.sax.handler")));
    ck_assert(!pr_compiled_policy_allows_module(PY_NAME("xmlrpc")));
}
END_TEST

START_TEST(test_constants_and_exceptions_are_never_denied) {
    static char *entries[] = {"-*", nullptr};
    pr_test_get_policy_config()->rules[PR_RULE_BUILTINS] = entries;
    pr_test_apply_policy();
    ck_assert(pr_compiled_policy_denies_builtin(PY_NAME("len")));
    ck_assert(!pr_compiled_policy_denies_builtin(PY_NAME("ValueError")));
    ck_assert(!pr_compiled_policy_denies_builtin(PY_NAME("NotImplemented")));
}
END_TEST

START_TEST(test_wildcard_does_not_allow_unvetted_builtin) {
    pr_test_apply_policy();
    ck_assert(pr_compiled_policy_denies_builtin(PY_NAME("__loader__")));
    ck_assert(!pr_compiled_policy_denies_builtin(PY_NAME("len")));
}
END_TEST

START_TEST(test_job_module_does_not_allow_library_submodules) {
    pr_test_apply_policy();
    ck_assert(!pr_rules_is_allowed(PR_RULE_IMPORTS, PY_NAME("http"), nullptr));
    ck_assert(pr_compiled_policy_add_job_module(PY_NAME("http")));
    ck_assert(pr_rules_is_allowed(PR_RULE_IMPORTS, PY_NAME("http"), nullptr));
    ck_assert(!pr_rules_is_allowed(PR_RULE_IMPORTS, PY_NAME("http.client"), nullptr));
}
END_TEST

PR_TEST_SUITE("guest/policy/compiled_policy") {
    tcase_add_test(test_case, test_explicit_decision_overrides_wildcard);
    tcase_add_test(test_case, test_rule_without_wildcard_denies_unlisted_names);
    tcase_add_test(test_case, test_longest_module_prefix_decides);
    tcase_add_test(test_case, test_constants_and_exceptions_are_never_denied);
    tcase_add_test(test_case, test_wildcard_does_not_allow_unvetted_builtin);
    tcase_add_test(test_case, test_job_module_does_not_allow_library_submodules);
}
